#include "guardian/link.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "guardian/guardian.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

using namespace std::chrono_literals;

/// A change and its undoing take this many calls of the source for each card, at most, and as many for all.
constexpr std::size_t kCallsForEachCard = 8;
constexpr std::size_t kMostCardsLeft = 16;
constexpr Duration kTimeToStart = 30s;
constexpr Duration kTimeToExit = 1s;

Result<std::vector<std::string>> guardian_command(const GuardianOptions& options, bool may_prompt) {
  const std::string path = path_beside(own_program(), "wattlap-guardian");
  if (!is_regular_file(path)) return fail("'{}' is missing; it belongs beside wattlap", path);
  const auto sudo = options.sudo ? find_program("sudo", variable("PATH").value_or("/usr/bin")) : std::nullopt;
  if (sudo) return may_prompt ? std::vector{*sudo, path} : std::vector<std::string>{*sudo, "-n", path};
  if (options.sudo && geteuid() != 0) return fail("--sudo: there is no sudo on PATH");
  // Where all of wattlap runs under sudo, its caller is root already, and its paths count.
  return std::vector{path};
}

bool stop_is_pending() {
  sigset_t pending;
  sigpending(&pending);
  return std::any_of(kStopSignals.begin(), kStopSignals.end(),
                     [&](int number) { return sigismember(&pending, number) == 1; });
}

}  // namespace

Result<std::unique_ptr<GuardianLink>> GuardianLink::start(const GuardianOptions& options, bool may_prompt) {
  const auto command = guardian_command(options, may_prompt);
  if (!command) return failure_of(command);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("the guardian cannot be started: {}", errno_text());
  Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  const bool through_sudo = command->size() > 1;
  const auto prepare = [&] {
    // sudo needs our terminal, to ask for a password.
    if (!through_sudo) setsid();
    isolate_helper(theirs.get(), theirs.get(), STDERR_FILENO);
  };
  const auto child = spawn(*command, prepare,
                           through_sudo ? std::vector<std::string>() : std::vector<std::string>{"SUDO_UID="});
  if (!child) return fail("cannot run '{}': {}", command->front(), errno_text(child.error()));
  theirs.close();
  auto link = std::make_unique<GuardianLink>(options, std::move(ours), *child);
  if (const auto greeted = link->await_greeting(through_sudo && may_prompt); !greeted) {
    if (!through_sudo) return failure_of(greeted);
    return fail("sudo did not start the guardian; it must allow {}", command->back());
  }
  return link;
}

GuardianLink::~GuardianLink() {
  shutdown(fd(), SHUT_RDWR);
  if (const Descriptor watch = watch_process(child_)) wait_readable(watch.get(), Clock::now() + kTimeToExit);
  waitpid(child_, nullptr, WNOHANG);
}

Result<void> GuardianLink::await_greeting(bool may_prompt) {
  const Instant deadline = may_prompt ? Instant::max() : Clock::now() + kTimeToStart;
  for (;;) {
    // A sudo rule's hooks may print first.
    const auto line = next_line(Clock::now() + 100ms);
    if (line == kGuardianGreeting) return {};
    if (!line && (line.error().cause != std::errc::timed_out || Clock::now() > deadline ||
                  (may_prompt && stop_is_pending())))
      return failure_of(line);
  }
}

Result<std::string> GuardianLink::next_line(Instant deadline) {
  for (;;) {
    auto line = socket_.poll_line();
    if (!line) return fail(std::errc::connection_reset, "the guardian died");
    if (*line == kGuardianFarewell)
      return fail(std::errc::operation_canceled, "the guardian was told to stop, and put the cards back");
    if (*line) return std::move(**line);
    if (!wait_readable(fd(), deadline))
      return fail(std::errc::timed_out,
                  "the guardian is blocked in the driver; it will put the cards back when that answers");
  }
}

Error GuardianLink::why_gone() {
  const auto line = next_line(Clock::now());
  return line ? Error{"the guardian has_result out of turn", std::errc::timed_out} : line.error();
}

Result<nlohmann::json> GuardianLink::call(const nlohmann::json& message) {
  // A late answer would pass for this message's.
  if (out_of_step_)
    return fail("the guardian no longer answers; it will put the cards back when the driver does");
  socket_.send_line(json_line(message));
  const auto calls = static_cast<int>(kCallsForEachCard * (card_count_ + 1));
  const Duration timeout =
      std::max(options_.source.query_timeout, options_.sudo ? SourceOptions{}.query_timeout : Duration{});
  const auto line = next_line(Clock::now() + calls * timeout + 2 * kTimeToRestore);
  out_of_step_ = !line;
  if (!line) return failure_of(line);
  const auto reply = nlohmann::json::parse(*line, nullptr, false);
  if (reply.contains("done")) return reply["done"];
  if (!reply.contains("error")) return fail("the guardian's answer cannot be read");
  const auto cause = static_cast<std::errc>(reply["cause"].get<int>());
  const bool needs_root = cause == std::errc::permission_denied && !options_.sudo;
  return fail(cause, "{}{}", reply["error"].get<std::string>(),
              needs_root ? "; add --sudo, or run as root" : "");
}

nlohmann::json GuardianLink::opening(const char* verb) const {
  return {{"do", verb},
          {"protocol", kGuardianProtocol},
          {"owner", getpid()},
          {"source", options_.source},
          {"state_dir", options_.state_dir},
          {"timeout_sec", to_seconds(options_.source.query_timeout)}};
}

Result<GuardianLink::Taken> GuardianLink::take(const std::vector<CardRef>& cards, Topics topics) {
  card_count_ = cards.size();
  nlohmann::json message = opening("take");
  message["cards"] = cards;
  message["topics"] = topics;
  return call(message).map([](const nlohmann::json& reply) {
    return Taken{reply.at("cards").get<std::vector<FoundCard>>(), reply.at("folder").get<std::string>(),
                 reply.at("took_paths").get<bool>()};
  });
}

Result<std::map<int, Settings>> GuardianLink::apply(const Requests& requests) {
  return call({{"do", "apply"}, {"requests", requests}}).map([](const nlohmann::json& reply) {
    return reply.get<std::map<int, Settings>>();
  });
}

Result<void> GuardianLink::let_go() {
  return call({{"do", "let_go"}}).map([](const nlohmann::json& /*reply*/) {});
}

Result<std::vector<GuardianLink::Restored>> GuardianLink::restore_what_was_left() {
  card_count_ = kMostCardsLeft;
  return call(opening("restore")).map([](const nlohmann::json& reply) {
    std::vector<Restored> outcomes;
    for (const auto& each : reply)
      outcomes.push_back({each.at(0).get<bool>(), each.at(1).get<std::string>()});
    return outcomes;
  });
}

}  // namespace wattlap
