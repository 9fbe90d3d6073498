#include "health/round_health.hpp"

#include "health/checks.hpp"

namespace wattlap {

Result<void> RoundHealth::prepare(RunOptions& round) {
  observer_.reset();
  auto opened = HealthObserver::open(round, signals_);
  if (!opened && opened.error().cause != kNoAnswer) return failure_of(opened);
  if (!opened) {
    // Telemetry never fails the benchmark: only a card that is known to be unfit does.
    health_ = {.not_checked = {{std::nullopt, "device", "presence", opened.error().message}}};
    return {};
  }
  first_ = observer_.emplace(std::move(*opened)).observe();
  health_ = judge_health(nullptr, first_);
  if (health_.status != "fail") return {};
  return fail("--health: {}", incident_line(health_.incidents.front()));
}

void RoundHealth::end() {
  if (!observer_) return;
  const HealthReport at_start = std::exchange(health_, judge_health(&first_, observer_->observe()));
  keep_incidents(at_start, health_);
}

void RoundHealth::add_to(Report& report) const {
  add_health(health_, report);
}

}  // namespace wattlap
