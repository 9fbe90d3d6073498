#include "health/observer.hpp"

#include "base/process.hpp"
#include "launch/round_scope.hpp"
#include "launch/startup.hpp"
#include "telemetry/counter_track.hpp"

namespace wattlap {

Result<HealthObserver> HealthObserver::open(const CardOptions& options, const SignalInbox& signals) {
  StartupOutcome opened = start_source(options.source, {}, signals);
  if (opened.interrupted_by)
    return fail("{} came before the cards were checked", signal_name(*opened.interrupted_by));
  const Inventory& inventory = opened.startup.inventory;
  if (!inventory.listed)
    return fail(kNoAnswer, "no card answers: {}", opened.startup.failure.value_or("the source lists none"));
  const auto scope = scope_of_round(options, inventory);
  if (!scope) return failure_of(scope);
  HealthObserver observer;
  observer.reader_ = opened.source->backend().make_health_reader(options.source);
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

SnapshotRequest HealthObserver::request() const {
  return {.sample = true, .edge = Edge::opening, .errors = true, .health = reader_.get(), .health_of = node_};
}

Observation HealthObserver::observe() {
  return observation_of(Feed::read_once(*source_, request(), PollFlag()));
}

Observation HealthObserver::observation_of(const Snapshot& snapshot) {
  const auto& [sampled, sample, edge, status, health] = snapshot;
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
    if (!sampled && !card.silent && source_->backend().names_failed_cards && have_answered_.contains(gpu))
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
