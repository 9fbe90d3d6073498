#include "round/stall_watch.hpp"

#include <algorithm>

namespace wattlap {
namespace {

/// amdgpu keeps a table for 20 ms at most, by its source.
constexpr double kLongestCachedSec = 0.025;
/// NVIDIA's counters are reported to move this seldom, and AMD's manual says the same of its own.
constexpr double kLongestStepSec = 0.1;
/// A counter that was seen to stand shows each step within a step's time, so a sound one never falls this
/// short.
constexpr double kLeastShareCounted = 0.5;

}  // namespace

void StallWatch::add_power(double watts) {
  latest_w_ = watts;
  least_w_ = std::min(least_w_.value_or(watts), watts);
}

void StallWatch::add_counters(const Counters& counters, Instant at) {
  if (!counters.energy_uj || (last_ && at < last_->at)) return;
  moves_in_steps_ = counters.ticks_are_host_time();
  const Reading now{at, *counters.energy_uj,
                    moves_in_steps_ ? counters.limited_ticks[kPowerCause] : counters.ticks};
  if (first_ && now.energy_uj == first_->energy_uj) {
    last_ = now;
    return;
  }
  if (first_ && least_w_ && now.energy_uj > first_->energy_uj &&
      standstill_sec() > (moves_in_steps_ ? kLongestStepSec : kLongestCachedSec)) {
    const double passed_sec = to_seconds(at - first_->at);
    const double counted_sec = static_cast<double>(now.energy_uj - first_->energy_uj) / 1e6 / *least_w_;
    if (counted_sec < kLeastShareCounted * passed_sec) add_loss(passed_sec - counted_sec, losses_);
  }
  first_ = last_ = now;
  least_w_ = latest_w_;
}

StallWatch::Losses StallWatch::losses() const {
  Losses losses = losses_;
  if (!first_) return losses;
  // At the close it has had no chance to catch up. But a table whose ticks moved was not from a cache.
  const bool was_fresh = !moves_in_steps_ && !throttle_stood_too();
  if (standstill_sec() > (was_fresh ? kLongestCachedSec : 2 * kLongestStepSec))
    add_loss(standstill_sec(), losses);
  return losses;
}

void StallWatch::add_loss(double seconds, Losses& losses) const {
  losses.energy_sec += seconds;
  if (throttle_stood_too()) losses.throttle_sec += seconds;
}

}  // namespace wattlap
