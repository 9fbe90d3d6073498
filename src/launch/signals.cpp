#include "launch/signals.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>

namespace wattlap {
namespace {

using namespace std::chrono_literals;

constexpr std::array kRelayed{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};
/// A supervisor that signals a job's processes one by one is done within this time.
constexpr Duration kTimeToWitness = 100ms;

sigset_t set_of(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

bool take_pending(int number) {
  const sigset_t set = set_of(number);
  const timespec no_wait{};
  return sigtimedwait(&set, nullptr, &no_wait) == number;
}

}  // namespace

SignalInbox::SignalInbox() {
  sigset_t watched = set_of(SIGCHLD);
  for (const int number : kRelayed) sigaddset(&watched, number);
  sigemptyset(&ignored_at_start_);
  for (int number = 1; number < SIGSYS; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
      sigaddset(&ignored_at_start_, number);
  }
  // While SIGCHLD is ignored the kernel throws exit statuses away.
  signal(SIGCHLD, SIG_DFL);

  // A closed stderr or a file size limit must fail a write, not kill us.
  sigset_t blocked = watched;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  // It continues us all the same, and then waits for was_continued().
  sigaddset(&blocked, SIGCONT);
  sigprocmask(SIG_BLOCK, &blocked, &original_mask_);
  descriptor_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor_) throw std::system_error(errno, std::generic_category(), "signalfd");
}

std::optional<ReceivedSignal> SignalInbox::next() const {
  signalfd_siginfo info{};
  if (read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
  const int number = static_cast<int>(info.ssi_signo);
  const bool asks_to_stop = std::count(kStopSignals.begin(), kStopSignals.end(), number) > 0;
  const bool ends_round = asks_to_stop && sigismember(&ignored_at_start_, number) == 0;
  if (ends_round) asked_to_stop_by_ = number;
  return ReceivedSignal{.number = number,
                        .from_terminal = info.ssi_code == SI_KERNEL &&
                                         (number == SIGINT || number == SIGQUIT || number == SIGTSTP),
                        .ends_round = ends_round};
}

std::optional<int> SignalInbox::listen_during(const std::function<void(const PollFlag&)>& work,
                                              bool may_suspend) const {
  const PollFlag cancel;
  const PollFlag done;
  auto working = std::async(std::launch::async, [&] {
    const std::unique_ptr<const PollFlag, void (*)(const PollFlag*)> raise_on_return(
        &done, [](const PollFlag* flag) { flag->raise(); });
    work(cancel);
  });
  std::optional<int> interrupted_by;
  for (bool finished = false; !finished;) {
    std::array<pollfd, 2> watched{{{done.fd(), POLLIN, 0}, {fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    finished = watched[0].revents != 0;
    while (const auto signal = next()) {
      if (signal->number == SIGTSTP && may_suspend) suspend_self();
      if (!signal->ends_round) continue;
      interrupted_by = signal->number;
      cancel.raise();
    }
  }
  working.get();
  return interrupted_by;
}

bool SignalInbox::stop_is_pending() const {
  sigset_t pending;
  sigpending(&pending);
  return std::any_of(kStopSignals.begin(), kStopSignals.end(), [&](int number) {
    return sigismember(&pending, number) == 1 && sigismember(&ignored_at_start_, number) == 0;
  });
}

bool SignalInbox::pause_until(Instant deadline) const {
  do {
    while (const auto signal = next()) {
      if (signal->number == SIGTSTP) suspend_self();
    }
  } while (!asked_to_stop_by_ && wait_readable(fd(), deadline));
  return !asked_to_stop_by_;
}

bool SignalInbox::was_continued() {
  return take_pending(SIGCONT);
}

void SignalInbox::discard_pending(int number) {
  take_pending(number);
}

void SignalInbox::restore_in_child() const {
  if (sigismember(&ignored_at_start_, SIGCHLD) == 1) signal(SIGCHLD, SIG_IGN);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

bool GroupWitness::also_received(int number) {
  const Instant deadline = Clock::now() + kTimeToWitness;
  const bool just_died = died_of_ == number && Clock::now() - died_at_ < kTimeToWitness;
  if (!just_died) died_of_.reset();
  for (const Descriptor watch = watch_process(pid_); pid_ > 0 && !died_of_ && Clock::now() < deadline;) {
    int status = 0;
    if (const pid_t ended = waitpid(pid_, &status, WNOHANG); ended > 0) {
      claim(ended, ExitStatus::from_wait(status));
      break;
    }
    wait_readable(watch.get(), watch ? deadline : Clock::now() + 1ms);
  }
  return std::exchange(died_of_, std::nullopt) == number;
}

bool GroupWitness::claim(pid_t child, const ExitStatus& status) {
  if (child != pid_) return false;
  pid_ = 0;
  died_of_ = status.signal;
  died_at_ = Clock::now();
  if (status.signal) start();
  return true;
}

void GroupWitness::start() {
  auto lifeline = make_pipe();
  if (!lifeline) return;
  for (const char* program : {"/bin/cat", "cat"}) {
    pid_ = spawn({program}, [&] { isolate_helper(lifeline->read_end.get(), -1, -1); }).value_or(0);
    if (pid_ > 0) break;
  }
  lifeline_ = std::move(lifeline->write_end);
}

void GroupWitness::stop() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

void suspend_self() {
  const sigset_t set = set_of(SIGTSTP);
  raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

void die_by_signal(int number) {
  // If the command dumped core, ours must not replace it.
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  const sigset_t set = set_of(number);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  raise(number);
  _exit(128 + number);  // As a container's first process, we cannot be killed by our own signal.
}

}  // namespace wattlap
