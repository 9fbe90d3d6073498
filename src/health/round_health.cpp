#include "health/round_health.hpp"

#include "health/checks.hpp"

namespace wattlap {

namespace {

/// Looks grow up to this many times as far apart as the first: 3.2 s, or about a minute through amd-smi.
constexpr int kSlowestLooks = 16;
constexpr Duration kTimeForLastHealthLook = std::chrono::seconds(10);

}  // namespace

Result<void> RoundHealth::prepare(const RoundOutline& round) {
  query_timeout_ = round.cards.source.query_timeout;
  looks_.reset();
  observer_.reset();
  auto opened = HealthObserver::open(round.cards, signals_);
  if (!opened && opened.error().cause != kNoAnswer) return failure_of(opened);
  // Telemetry never fails the benchmark: only a card that is known to be unfit does.
  if (opened) first_ = observer_.emplace(std::move(*opened)).observe();
  health_ = opened
                ? judge_health(nullptr, first_)
                : HealthReport{.not_checked = {{std::nullopt, "device", "presence", opened.error().message}}};
  if (const auto heard = ask_daemon_(round.cards)) keep_incidents(*heard, health_);
  expect_cards(cards_expected_, observer_ ? observer_->cards_found() : 0, health_);
  if (health_.status != Health::fail) return {};
  return fail(kCardsUnfit, "--health: {}", incident_line(health_.incidents.front()));
}

/// Heat, a lost card and a slow link may show only while the work lasts.
void RoundHealth::begin() {
  if (!observer_) return;
  meanwhile_ = {};
  const Duration first_look = 2 * observer_->source().backend().sample_interval;
  looks_.emplace(observer_->source(), std::nullopt, query_timeout_);
  looks_->subscribe_to_snapshots(observer_->request(), {first_look, kSlowestLooks * first_look, false},
                                 [this](const Snapshot& snapshot) {
                                   keep_incidents(judge_health(nullptr, observer_->observation_of(snapshot)),
                                                  meanwhile_);
                                 });
}

void RoundHealth::end() {
  if (!observer_) return;
  // A read that is cut off would keep the driver's worker busy, and the last look would find it blocked.
  if (looks_) looks_->stop_snapshots(Clock::now() + kTimeForLastHealthLook);
  const HealthReport at_start = std::exchange(health_, judge_health(&first_, observer_->observe()));
  keep_incidents(at_start, health_);
  keep_incidents(meanwhile_, health_);
}

void RoundHealth::add_to(Report& report) const {
  add_health(health_, report);
}

}  // namespace wattlap
