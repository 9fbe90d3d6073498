#include "launch/startup.hpp"

#include <algorithm>

#include "telemetry/feed.hpp"

namespace wattlap {
namespace {

constexpr Duration kFreshEnough = std::chrono::milliseconds(500);

/// If listing the cards took far longer than reading their counters, that read no longer marks the start.
bool is_stale(const EdgeRead& edge) {
  return !edge.counters.empty() &&
         Clock::now() - edge.span.ended > std::max(kFreshEnough, edge.span.length());
}

}  // namespace

StartupOutcome start_source(const SourceOptions& options, StartupNeeds needs, const SignalInbox& signals) {
  OpenSource opened;
  const auto open = [&](const PollFlag& cancel) {
    opened = open_source(options, needs, cancel);
    Startup& startup = opened.startup;
    // After one timeout, a second read is not worth the risk of another.
    if (startup.edge && !startup.timed_out && is_stale(*startup.edge)) {
      EdgeRead fresh = Feed::read_once(*opened.source, {.edge = Edge::opening}, cancel).edge;
      startup.timed_out = fresh.timed_out;
      if (!fresh.counters.empty()) startup.edge = std::move(fresh);
    }
  };
  const std::optional<int> interrupted_by = signals.listen_during(open, true);
  return {std::move(opened.source), std::move(opened.startup), interrupted_by};
}

std::optional<std::string> why_no_card_is_readable(const Startup& startup, const Scope& scope) {
  const Result<Sample>& trial = startup.trial_sample.value();
  if (!trial) return trial.error().message;
  for (const CardSample& sample : trial->cards) {
    if (scope.includes(sample.gpu) && sample.power_w) return std::nullopt;
  }
  for (const Notice& notice : scope.notices) {
    if (notice.code == Warn::no_card_in_scope) return notice.message;
  }
  return "no card in scope gives a power reading";
}

}  // namespace wattlap
