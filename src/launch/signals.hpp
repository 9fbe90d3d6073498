#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/descriptor.hpp"
#include "base/process.hpp"

namespace wattlap {

struct ReceivedSignal {
  int number = 0;
  bool from_terminal = false;
  /// It asks us to stop, and our parent did not tell us to ignore it, as nohup does.
  bool ends_round = false;
};

/// Turns the signals that a wrapper must pass on into events to poll for.
///
/// Make it before any thread is started, so that all of them keep these signals blocked.
class SignalInbox {
 public:
  SignalInbox();

  int fd() const { return descriptor_.get(); }

  /// Never blocks. SIGCHLD comes too.
  std::optional<ReceivedSignal> next() const;

  /// The last signal that next() gave which asks us to stop.
  std::optional<int> asked_to_stop_by() const { return asked_to_stop_by_; }

  /// Whether a signal to stop is waiting. It stays for next() to give.
  bool stop_is_pending() const;

  /// Waits until `deadline`, unless we are asked to stop. False if so.
  bool pause_until(Instant deadline) const;

  /// Runs `work` on another thread, and raises its flag if we are asked to stop. Gives the signal that asked.
  std::optional<int> listen_during(const std::function<void(const PollFlag& cancel)>& work,
                                   bool may_suspend) const;

  /// Whether a SIGCONT has come since the last call.
  static bool was_continued();

  /// Drops a second copy of a signal, such as `timeout` sends.
  static void discard_pending(int number);

  /// Between fork and exec: puts back the mask and dispositions that we were started with.
  void restore_in_child() const;

 private:
  sigset_t original_mask_{};
  sigset_t ignored_at_start_{};
  Descriptor descriptor_;
  mutable std::optional<int> asked_to_stop_by_;
};

/// Tells a signal sent to our whole process group, which the command has had already, from one sent
/// to us alone, which it has not.
///
/// The kernel does not say which it was. So an idle `cat` stands in the group, and if a signal kills
/// it too, the group was meant. It has another name than ours, so `pkill wattlap` spares it.
class GroupWitness {
 public:
  GroupWitness() { start(); }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() { stop(); }

  /// Takes a moment if the answer is no.
  bool also_received(int number);

  /// For whoever reaps children: true if `child` was the witness.
  bool claim(pid_t child, const ExitStatus& status);

  pid_t pid() const { return pid_; }

 private:
  void start();
  void stop();

  pid_t pid_ = 0;
  Descriptor lifeline_;  ///< Its input. It ends when we do, however we end.
  std::optional<int> died_of_;
  Instant died_at_;
};

/// Does what SIGTSTP would have done, had it not come to the inbox. Returns once we are continued.
void suspend_self();

/// So that our parent sees what it would have seen of the command.
[[noreturn]] void die_by_signal(int number);

}  // namespace wattlap
