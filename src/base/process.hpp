#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "base/descriptor.hpp"

namespace wattlap {

/// How a process ended.
struct ExitStatus {
  int code = 0;               ///< As a shell reports it: 128 plus the signal's number after a signal.
  std::optional<int> signal;  ///< The signal that killed it.

  static ExitStatus from_wait(int status);
  static ExitStatus from_signal(int number) { return {128 + number, number}; }
};

/// Those that ask a program to stop.
inline constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// "SIGTERM".
std::string signal_name(int number);

/// Splits at blanks, save inside '...' or "...". Nothing is expanded.
Result<std::vector<std::string>> split_command(const std::string& text);

/// Starts `arguments[0]`, looked up on PATH, and fails with the errno of fork or exec.
///
/// `in_child` runs between fork and exec, so it may make only async-signal-safe calls.
/// `added_variables` are "NAME=value" entries, which replace ours of the same name.
tl::expected<pid_t, int> spawn(const std::vector<std::string>& arguments,
                               const std::function<void()>& in_child,
                               const std::vector<std::string>& added_variables = {});

/// Ends a process between fork and exec. A sanitizer hooks _exit(), and would judge the copies of
/// threads that only the parent can join.
[[noreturn]] void leave_child(int status);

/// For `in_child`: gives a helper of ours default signals, and no descriptor but these three.
/// -1 stands for /dev/null.
void isolate_helper(int input, int output, int errors);

/// Raises our limit on open files as far as is allowed. What we start keeps the limit that we began with.
void allow_many_descriptors();

/// Readable once the process has ended. No descriptor on kernels before 5.3.
Descriptor watch_process(pid_t pid);

/// What /proc tells of a process.
struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  bool ended = false;    ///< It only waits to be reaped.
  bool stopped = false;  ///< By a signal, and not by a debugger.
};

std::optional<ProcessInfo> inspect_process(pid_t pid);

bool is_running(pid_t pid);
std::optional<std::string> process_name(pid_t pid);
std::optional<uid_t> process_user(pid_t pid);

/// The children of its first thread. Far quicker than descendants_of(), but some kernels do not list them.
std::vector<pid_t> children_of(pid_t pid);

/// The running descendants of `ancestor`, parents before their children.
std::vector<ProcessInfo> descendants_of(pid_t ancestor);

}  // namespace wattlap
