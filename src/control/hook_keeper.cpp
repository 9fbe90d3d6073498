#include "control/hook_keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "launch/signals.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeForCleanup = std::chrono::minutes(5);
/// A server takes a while to give back its cards' memory.
constexpr Duration kTimeToObeySigterm = std::chrono::seconds(10);
constexpr Duration kLookForSurvivorsEvery = std::chrono::milliseconds(20);

std::vector<std::string> words_from(const nlohmann::json& list) {
  std::vector<std::string> words;
  for (const auto& bytes : list.get<std::vector<std::vector<unsigned char>>>())
    words.emplace_back(bytes.begin(), bytes.end());
  return words;
}

class HookKeeper {
 public:
  void serve(const std::string& folder, const std::vector<std::string>& cleanup) {
    const Descriptor turn(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(turn.get(), LOCK_EX);
    while (wait_for_orders()) {
      const auto line = link_.await_line(Instant::max());
      if (!line) break;
      const nlohmann::json order = nlohmann::json::parse(*line);
      const auto answer = run(words_from(order.at(0)), words_from(order.at(1)), Instant::max());
      if (!answer || !link_.send_line(*answer)) break;
    }
    const auto answer = run(cleanup, {}, Clock::now() + kTimeForCleanup);
    end_all([](const ProcessInfo&) { return true; });
    link_.send_line(std::string(kLastAnswer) + answer.value_or("did not end in 5 minutes"));
  }

 private:
  /// Whether the socket has something. It wakes too when a child ends.
  bool wait_for_event(bool on_socket, Instant deadline) const {
    std::array<pollfd, 2> watched{{{on_socket ? link_.fd() : -1, POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), deadline == Instant::max() ? -1 : 1000);
    while (signals_.next()) {
    }
    return watched[0].revents != 0;
  }

  bool wait_for_orders() const {
    while (!signals_.asked_to_stop_by()) {
      if (wait_for_event(true, Instant::max())) return true;
      reap(0);
    }
    return false;
  }

  static std::optional<ExitStatus> reap(pid_t wanted) {
    std::optional<ExitStatus> found;
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == wanted) found = ExitStatus::from_wait(status);
    }
    return found;
  }

  /// Nothing if it was cut short. Only the cleanup has a deadline, and nothing else stops it.
  std::optional<std::string> run(const std::vector<std::string>& words,
                                 const std::vector<std::string>& variables, Instant deadline) const {
    if (words.empty()) return std::string(kHookSucceeded);
    const auto pid = spawn(
        words,
        [] {
          setpgid(0, 0);
          isolate_helper(-1, STDOUT_FILENO, STDERR_FILENO);
        },
        variables);
    if (!pid)
      return fmt::format("{}: {}: {}", kHookNotRun, printable(words.front()), errno_text(pid.error()));
    const bool may_be_stopped = deadline == Instant::max();
    for (bool stop = false; !stop;) {
      if (const auto status = reap(*pid))
        return status->code == 0 ? std::string(kHookSucceeded)
                                 : fmt::format("failed with status {}", status->code);
      stop = wait_for_event(may_be_stopped, deadline) || (may_be_stopped && signals_.asked_to_stop_by()) ||
             Clock::now() >= deadline;
    }
    // A setup that went on could start its server after the cleanup.
    end_all([&](const ProcessInfo& process) { return process.group == *pid; });
    return std::nullopt;
  }

  static void end_all(const std::function<bool(const ProcessInfo&)>& is_meant) {
    const Instant began = Clock::now();
    std::set<pid_t> told;
    for (bool any = true; any && Clock::now() < began + 2 * kTimeToObeySigterm;) {
      any = false;
      for (const ProcessInfo& process : descendants_of(getpid())) {
        if (!is_meant(process)) continue;
        any = true;
        if (told.insert(process.pid).second) kill(process.pid, SIGTERM);
        if (Clock::now() > began + kTimeToObeySigterm) kill(process.pid, SIGKILL);
      }
      if (any) std::this_thread::sleep_for(kLookForSurvivorsEvery);
      reap(0);
    }
  }

  SignalInbox signals_;
  LineSocket link_{Descriptor(STDIN_FILENO)};
};

}  // namespace

int run_hook_keeper() {
  const nlohmann::json orders = nlohmann::json::parse(variable(kKeeperOrders).value_or(""), nullptr, false);
  if (!orders.is_array()) return 2;
  unsetenv(kKeeperOrders);
  prctl(PR_SET_NAME, "hook-keeper");
  if (fork() > 0) leave_child(0);
  // A server that makes itself a daemon is then still our descendant.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  HookKeeper().serve(orders.at(0), words_from(orders.at(1)));
  leave_child(0);
}

}  // namespace wattlap
