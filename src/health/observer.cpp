#include "health/observer.hpp"

#include <future>

#include "base/process.hpp"
#include "launch/round_scope.hpp"
#include "launch/startup.hpp"
#include "telemetry/counter_track.hpp"

namespace wattlap {

Result<HealthObserver> HealthObserver::open(const RunOptions& options, const SignalInbox& signals) {
  StartupOutcome opened = start_source(options.source, {}, signals);
  if (opened.interrupted_by)
    return fail("{} came before the cards were checked", signal_name(*opened.interrupted_by));
  const Inventory& inventory = opened.startup.inventory;
  if (!inventory.listed)
    return fail(kNoAnswer, "no card answers: {}", opened.startup.failure.value_or("the source lists none"));
  const auto scope = scope_of_round(options, inventory);
  if (!scope) return failure_of(scope);
  HealthObserver observer;
  observer.reader_ = make_health_reader(opened.source->name(), options.source);
  observer.source_ = std::move(opened.source);
  observer.cards_ = scope->cards;
  observer.node_ = inventory.cards;
  return observer;
}

void HealthObserver::add_throttling(const EdgeRead& edge, CardObservation& card) {
  if (!edge.counters.contains(card.gpu) || (first_edge_ && !first_edge_->counters.contains(card.gpu))) return;
  const Counters& counters = edge.counters.at(card.gpu);
  const auto change =
      first_edge_ ? CounterTrack::throttle_across(*first_edge_, edge, card.gpu) : std::nullopt;
  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
    if (!first_edge_ && counters.limited_ticks[cause]) card.throttled_sec[cause] = 0;
    if (const auto share = change ? change->share(cause) : std::nullopt)
      card.throttled_sec[cause] = *share * to_seconds(edge.span.middle() - first_edge_->span.middle());
  }
}

Observation HealthObserver::observe(const PollFlag& cancel) {
  // Side by side, so that a slow or hung source costs its time only once.

  auto readings = std::async(std::launch::async, [&] { return reader_->read(node_, cancel); });
  auto statuses = std::async(std::launch::async, [&] { return source_->read_status(true, cancel); });
  auto edges = std::async(std::launch::async, [&] { return source_->read_edge(true, cancel); });
  if (source_->is_direct()) edges.wait_for(std::chrono::milliseconds(100));
  Sample sample;
  const Result<void> sampled = source_->read_sample(sample, cancel);
  const EdgeRead edge = edges.get();
  const Status status = statuses.get();
  const std::map<int, HealthReadings> health = readings.get();

  Observation observation{edge.span.middle()};
  for (const Card& each : cards_) {
    const int gpu = each.number();
    CardObservation& card = observation.cards.emplace_back(CardObservation{gpu, each.name.value_or("")});
    for (const CardSample& seen : sample.cards) {
      if (sampled && seen.gpu == gpu) card.sample = seen;
    }
    if (card.sample) have_answered_.insert(gpu);
    if (!card.sample) card.silent = why_silent(*source_, sampled, sample, gpu);
    // A tool that hangs may be at fault itself. A driver that did answer, and now does not, is the card's.
    if (!sampled && !card.silent && source_->is_direct() && have_answered_.contains(gpu))
      card.silent = kBlockedInDriver;
    if (card.sample && edge.slow.contains(gpu)) card.sample->power_cap_w = edge.slow.at(gpu).power_cap_w;
    if (status.errors.contains(gpu)) card.errors = status.errors.at(gpu);
    add_health_readings(node_, health, card);
    add_throttling(edge, card);
  }
  if (!first_edge_) first_edge_ = edge;
  return observation;
}

}  // namespace wattlap
