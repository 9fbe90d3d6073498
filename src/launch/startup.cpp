#include "launch/startup.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <future>

namespace wattlap {
namespace {

constexpr Duration kFreshEnough = std::chrono::milliseconds(500);

/// If listing the cards took far longer than reading their counters, that read no longer marks the start.
bool is_stale(const EdgeRead& edge) {
  return !edge.counters.empty() &&
         Clock::now() - edge.span.ended > std::max(kFreshEnough, edge.span.length());
}

}  // namespace

StartupOutcome start_source(Source& source, StartupNeeds needs, const SignalInbox& signals) {
  const PollFlag cancel;
  const PollFlag done;
  auto starting = std::async(std::launch::async, [&] {
    const std::unique_ptr<const PollFlag, void (*)(const PollFlag*)> raise_on_return(
        &done, [](const PollFlag* flag) { flag->raise(); });
    Startup startup = source.start(needs, cancel);
    // After one timeout, a second read is not worth the risk of another.
    if (startup.edge && !startup.timed_out && is_stale(*startup.edge)) {
      EdgeRead fresh = source.read_edge(cancel);
      startup.timed_out = fresh.timed_out;
      if (!fresh.counters.empty()) startup.edge = std::move(fresh);
    }
    return startup;
  });

  std::optional<int> interrupted_by;
  for (bool finished = false; !finished;) {
    std::array<pollfd, 2> watched{{{done.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    finished = watched[0].revents != 0;
    while (const auto signal = signals.next()) {
      if (signal->number == SIGTSTP) suspend_self();
      if (!signal->ends_round) continue;
      interrupted_by = signal->number;
      cancel.raise();
    }
  }
  return {starting.get(), interrupted_by};
}

std::optional<std::string> why_no_card_is_readable(const Startup& startup, const Scope& scope) {
  const Result<Sample>& trial = startup.trial_sample.value();
  if (!trial) return trial.error().message;
  for (const CardSample& sample : trial->cards) {
    const bool in_scope =
        scope.open_ended || std::any_of(scope.cards.begin(), scope.cards.end(),
                                        [&](const Card& card) { return card.number() == sample.gpu; });
    if (in_scope && sample.power_w) return std::nullopt;
  }
  for (const Notice& notice : scope.notices) {
    if (notice.code == "no_card_in_scope") return notice.message;
  }
  return "no card in scope gives a power reading";
}

}  // namespace wattlap
