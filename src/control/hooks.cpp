#include "control/hooks.hpp"

#include <poll.h>
#include <re2/re2.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "control/hook_keeper.hpp"

namespace wattlap {
namespace {

/// As numbers, since a command's words need not be UTF-8.
std::vector<std::vector<unsigned char>> as_bytes(const std::vector<std::string>& words) {
  std::vector<std::vector<unsigned char>> bytes;
  bytes.reserve(words.size());
  for (const std::string& word : words) bytes.emplace_back(word.begin(), word.end());
  return bytes;
}

Result<void> outcome_of(const char* option, const std::string& answer) {
  if (answer == kHookSucceeded) return {};
  return fail(answer.starts_with(kHookNotRun) ? std::errc::invalid_argument : std::errc{}, "{} {}", option,
              answer);
}

}  // namespace

Result<std::vector<std::string>> parse_hook(const std::string& text) {
  static const RE2 quoted(R"('[^']*'|"[^"]*")", RE2::Latin1);
  std::string bare = text;
  RE2::GlobalReplace(&bare, quoted, "");
  if (const std::size_t at = bare.find_first_of("&;|<>$`"); at != std::string::npos)
    return fail("it is run with no shell, so '{}' would be passed on as text; write \"sh -c '...'\"",
                bare[at]);
  return split_command(text);
}

HookRunner::~HookRunner() {
  if (const auto cleaned = clean_up(); !cleaned) log::error(cleaned.error().message);
}

bool HookRunner::serves(const Hooks& hooks) const {
  return current_ && current_->setup == hooks.setup && current_->cleanup == hooks.cleanup &&
         current_->setup_variables == hooks.setup_variables;
}

Result<void> HookRunner::make_ready(const Hooks& hooks, const std::vector<std::string>& round_variables) {
  if (hooks.setup.empty() && hooks.prepare.empty() && hooks.cleanup.empty()) return {};
  if (!current_) {
    current_ = hooks;
    if (!hooks.setup.empty()) log::note("running --setup");
    set_up_ = start_keeper(hooks).and_then([&] { return run("--setup", hooks.setup, {}); });
  }
  return set_up_.and_then([&] { return run("--prepare", hooks.prepare, round_variables); });
}

Result<void> HookRunner::clean_up() {
  const auto hooks = std::exchange(current_, std::nullopt);
  if (!keeper_) return {};
  auto answer = end_keeper();
  // The keeper was killed, so a new one runs the cleanup.
  if (!answer) answer = start_keeper(*hooks).and_then([&] { return end_keeper(); });
  return answer.and_then([](const std::string& text) { return outcome_of("--cleanup", text); });
}

Result<void> HookRunner::start_keeper(const Hooks& hooks) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    return fail("{}", errno_text());
  Descriptor near_end(sockets[0]);
  const Descriptor far_end(sockets[1]);
  std::vector<std::string> variables = hooks.setup_variables;
  variables.push_back(fmt::format("{}={}", kKeeperOrders, json_line({folder_, as_bytes(hooks.cleanup)})));
  // Its command line names neither us nor the server, so that a `pkill -f` for either spares it.
  const auto pid = spawn(
      {"/proc/self/exe", kKeeperArgument},
      [&] {
        setsid();
        isolate_helper(far_end.get(), STDERR_FILENO, STDERR_FILENO);
      },
      variables);
  if (!pid) return fail("the hooks' keeper cannot be started: {}", errno_text(pid.error()));
  waitpid(*pid, nullptr, 0);
  keeper_.emplace(std::move(near_end));
  return {};
}

Result<void> HookRunner::run(const char* option, const std::vector<std::string>& words,
                             const std::vector<std::string>& variables) {
  if (!keeper_->send_line(json_line({as_bytes(words), as_bytes(variables)})))
    return fail("the hooks' keeper has been killed");
  while (signals_.pause_until(Instant{})) {
    std::array<pollfd, 2> watched{{{keeper_->fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) <= 0 || watched[0].revents == 0) continue;
    const auto answer = keeper_->await_line(Instant::max());
    if (!answer) return fail("the hooks' keeper has been killed");
    // It was told to stop, as we are about to be.
    if (answer->starts_with(kLastAnswer)) return fail("{} was cut short by a signal", option);
    return outcome_of(option, *answer);
  }
  return fail("{} was cut short by a signal", option);
}

Result<std::string> HookRunner::end_keeper() {
  shutdown(keeper_->fd(), SHUT_WR);
  Result<std::string> answer;
  do {
    answer = keeper_->await_line(Instant::max());
  } while (answer && !answer->starts_with(kLastAnswer));
  keeper_.reset();
  return answer.map([](const std::string& text) { return text.substr(kLastAnswer.size()); });
}

}  // namespace wattlap
