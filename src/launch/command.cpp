#include "launch/command.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace wattlap {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeToObeySignal = 3s;
constexpr Duration kTimeToObeySigkill = 1s;
constexpr Duration kLookAgainAfter = 20ms;

std::set<pid_t> present_descendants() {
  std::set<pid_t> found;
  // Reading all of /proc is slow on a large node, and there is seldom any child.
  if (siginfo_t info{}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return found;
  for (const ProcessInfo& process : descendants_of(getpid())) found.insert(process.pid);
  return found;
}

}  // namespace

Command::Command() : inherited_(present_descendants()) {
  // The command's orphans become our children, so that clean_up() can still find them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Result<void> Command::start(const std::vector<std::string>& arguments,
                            const std::vector<std::string>& added_variables, const SignalInbox& signals,
                            const std::function<void()>& in_child) {
  const auto prepare = [&] {
    in_child();
    signals.restore_in_child();
  };
  const auto pid = spawn(arguments, prepare, added_variables);
  if (pid) {
    pid_ = *pid;
    return {};
  }
  const bool not_found = pid.error() == ENOENT;
  status_ = ExitStatus{.code = not_found ? 127 : 126};
  return fail("cannot run '{}': {}", arguments.front(),
              not_found ? "command not found" : errno_text(pid.error()));
}

Instant Command::watch(std::vector<pollfd>& /*watched*/) const {
  return Instant::max();  // SIGCHLD wakes the round.
}

void Command::on_signal(const ReceivedSignal& signal) {
  if (signal.number == SIGCHLD) return;
  if (signal.number == SIGTSTP) {
    // The shell takes the terminal back when we stop, so we stop only once the command has.
    suspension_ = signal.from_terminal ? Suspension::by_terminal : Suspension::by_us;
    if (!signal.from_terminal && !status_) kill(pid_, SIGTSTP);
    return;
  }
  if (signal.ends_round) asked_to_stop_by_ = signal.number;
  const bool group_has_it = signal.from_terminal || witness_.also_received(signal.number);
  if (!signal.from_terminal) SignalInbox::discard_pending(signal.number);

  for (const ProcessInfo& process : family()) {
    // A request to stop is for the whole job, as with `timeout`. SIGUSR1 and the like are for the command.
    // The leader of another group, such as `timeout`, passes it on to that group.
    const bool led_by_other = process.group != getpgrp() && process.group != process.pid;
    const bool meant = process.pid == pid_ || (signal.ends_round && !led_by_other);
    const bool has_it = group_has_it && (process.group == getpgrp() || process.pid != pid_);
    if (meant && !has_it) kill(process.pid, signal.number);
  }
}

void Command::follow_suspension() {
  siginfo_t info{};
  if (!suspension_ || waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG) != 0 ||
      info.si_pid == 0)
    return;
  suspend_self();
  if (std::exchange(suspension_, std::nullopt) == Suspension::by_us) kill(pid_, SIGCONT);
}

std::optional<Ending> Command::ending() {
  follow_suspension();
  reap();
  if (!status_) return std::nullopt;
  return Ending{status_, status_->signal ? status_->signal : asked_to_stop_by_};
}

void Command::reap() {
  // __WNOTHREAD leaves the helpers that other threads started to those threads.
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0;) {
    if (child == pid_ && !status_) {
      status_ = ExitStatus::from_wait(status);
    } else {
      witness_.claim(child, ExitStatus::from_wait(status));
    }
  }
}

std::vector<ProcessInfo> Command::family() const {
  std::vector<ProcessInfo> members;
  std::set<pid_t> strangers = inherited_;
  strangers.insert(witness_.pid());
  for (const ProcessInfo& process : descendants_of(getpid())) {
    if (strangers.contains(process.parent)) strangers.insert(process.pid);
    const bool is_daemon = process.session != getsid(0) && process.session != pid_;
    if (process.pid != pid_ && !is_daemon && !strangers.contains(process.pid)) members.push_back(process);
  }
  // Named apart, so that it is reached even where /proc is not ours to read.
  if (pid_ > 0 && !status_) members.insert(members.begin(), {.pid = pid_, .group = getpgid(pid_)});
  return members;
}

void Command::clean_up() {
  if (!asked_to_stop_by_) return;
  const auto all_gone_within = [&](Duration timeout) {
    const Instant deadline = Clock::now() + timeout;
    while (!family().empty() && Clock::now() < deadline) std::this_thread::sleep_for(kLookAgainAfter);
    reap();
    return family().empty();
  };
  const auto send = [&](int number) {
    for (const ProcessInfo& process : family()) kill(process.pid, number);
  };
  // A shell's background jobs ignore SIGINT.
  if (asked_to_stop_by_ != SIGTERM && !all_gone_within(kTimeToObeySignal / 6)) send(SIGTERM);
  if (all_gone_within(kTimeToObeySignal)) return;
  send(SIGKILL);
  all_gone_within(kTimeToObeySigkill);
}

}  // namespace wattlap
