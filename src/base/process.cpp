#include "base/process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  return pointers;
}

std::vector<char*> environment_with(const std::vector<std::string>& added) {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const bool replaced = std::any_of(added.begin(), added.end(), [&](std::string_view addition) {
      return std::string_view(*entry).starts_with(addition.substr(0, addition.find('=') + 1));
    });
    if (!replaced) entries.push_back(*entry);
  }
  for (char* addition : pointers_to(added)) entries.push_back(addition);
  return entries;
}

const rlimit& first_descriptor_limit() {
  static const rlimit first = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
  return first;
}

void close_others_on_exec() {
  constexpr unsigned kCloseOnExec = 1U << 2U;  // CLOSE_RANGE_CLOEXEC, which older headers lack.
  if (syscall(SYS_close_range, 3U, ~0U, kCloseOnExec) == 0) return;
  constexpr int kInheritedAtMost = 1024;
  for (int fd = 3; fd < kInheritedAtMost; ++fd) fcntl(fd, F_SETFD, FD_CLOEXEC);
}

}  // namespace

ExitStatus ExitStatus::from_wait(int status) {
  return WIFSIGNALED(status) ? from_signal(WTERMSIG(status)) : ExitStatus{WEXITSTATUS(status), std::nullopt};
}

Result<std::vector<std::string>> split_command(const std::string& text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (const char letter : text) {
    if (quote == '\0' && (letter == ' ' || letter == '\t' || letter == '\n')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == quote) {
      quote = '\0';
    } else if (quote == '\0' && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else {
      words.back() += letter;
    }
  }
  if (quote != '\0') return fail("a {} is not closed", quote);
  if (words.empty() || words.front().empty()) return fail("the command is empty");
  return words;
}

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

tl::expected<pid_t, int> spawn(const std::vector<std::string>& arguments,
                               const std::function<void()>& in_child,
                               const std::vector<std::string>& added_variables) {
  std::vector<char*> argv = pointers_to(arguments);
  argv.push_back(nullptr);
  std::vector<char*> envp = environment_with(added_variables);
  envp.push_back(nullptr);

  // A successful exec closes this pipe; a failed one sends its errno through it.
  auto failure = make_pipe();
  if (!failure) return tl::unexpected<int>(EMFILE);
  const rlimit& descriptor_limit = first_descriptor_limit();
  const pid_t pid = fork();
  if (pid < 0) return tl::unexpected<int>(errno);
  int code = 0;
  if (pid == 0) {
    in_child();
    setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    execvpe(argv[0], argv.data(), envp.data());
    code = errno;
    leave_child(write(failure->write_end.get(), &code, sizeof code) > 0 ? 127 : 126);
  }
  failure->write_end.close();
  if (TEMP_FAILURE_RETRY(read(failure->read_end.get(), &code, sizeof code)) <= 0) return pid;
  waitpid(pid, nullptr, 0);
  return tl::unexpected<int>(code);
}

void allow_many_descriptors() {
  constexpr rlim_t kEnough = 65536;
  rlimit limit = first_descriptor_limit();
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, kEnough));
  setrlimit(RLIMIT_NOFILE, &limit);
}

void leave_child(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

void isolate_helper(int input, int output, int errors) {
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(input >= 0 ? input : null, STDIN_FILENO);
  dup2(output >= 0 ? output : null, STDOUT_FILENO);
  dup2(errors >= 0 ? errors : null, STDERR_FILENO);
  close_others_on_exec();

  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  for (int number = 1; number < SIGSYS; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

Descriptor watch_process(pid_t pid) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

std::optional<ProcessInfo> inspect_process(pid_t pid) {
  const auto stat = read_file(fmt::format("/proc/{}/stat", pid));
  // The name, in parentheses, may hold any character.
  const auto name_end = stat ? stat->rfind(") ") : std::string::npos;
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(*stat).substr(name_end + 2), ' ');
  if (fields.size() < 4) return std::nullopt;
  return ProcessInfo{.pid = pid,
                     .parent = parse_integer<pid_t>(fields[1]).value_or(0),
                     .group = parse_integer<pid_t>(fields[2]).value_or(0),
                     .session = parse_integer<pid_t>(fields[3]).value_or(0),
                     .ended = fields[0] == "Z" || fields[0] == "X",
                     .stopped = fields[0] == "T"};
}

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  const std::string listed = read_file(fmt::format("/proc/{0}/task/{0}/children", pid)).value_or("");
  for (const std::string_view word : split(trim(listed), ' ')) {
    if (const auto child = parse_integer<pid_t>(word)) children.push_back(*child);
  }
  return children;
}

std::vector<ProcessInfo> descendants_of(pid_t ancestor) {
  std::multimap<pid_t, ProcessInfo> by_parent;
  for (const std::string& name : list_folder("/proc")) {
    const auto pid = parse_integer<pid_t>(name);
    const auto info = pid ? inspect_process(*pid) : std::nullopt;
    if (info && !info->ended) by_parent.emplace(info->parent, *info);
  }
  std::vector<ProcessInfo> found;
  const auto take_children = [&](pid_t parent) {
    while (auto child = by_parent.extract(parent)) found.push_back(child.mapped());
  };
  take_children(ancestor);
  for (std::size_t next = 0; next < found.size();) take_children(found[next++].pid);
  return found;
}

bool is_running(pid_t pid) {
  const auto info = inspect_process(pid);
  return info ? !info->ended : (kill(pid, 0) == 0 || errno == EPERM);
}

std::optional<uid_t> process_user(pid_t pid) {
  struct stat status {};
  return stat(fmt::format("/proc/{}", pid).c_str(), &status) == 0 ? std::optional(status.st_uid)
                                                                  : std::nullopt;
}

std::optional<std::string> process_name(pid_t pid) {
  const auto name = read_file(fmt::format("/proc/{}/comm", pid));
  return name ? std::optional(without_secrets(valid_utf8(trim(*name)))) : std::nullopt;
}

}  // namespace wattlap
