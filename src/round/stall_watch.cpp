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
/// With the two edges alone, the check against the whole window's samples says all that can be said.
constexpr int kReadingsBeyondEdges = 3;

}  // namespace

void StallWatch::add_power(double watts) {
  latest_w_ = watts;
  least_lately_w_ = std::min(least_lately_w_.value_or(watts), watts);
  least_w_ = std::min(least_w_.value_or(watts), watts);
}

void StallWatch::add_counters(const Counters& counters, Instant at) {
  if (!counters.energy_uj || (last_ && at < last_->at)) return;
  moves_in_steps_ = counters.ticks_are_host_time();
  Reading now{at, *counters.energy_uj};
  if (const auto ticks = moves_in_steps_ ? counters.limited_ticks[kPowerCause] : counters.ticks)
    now.throttle_sec = static_cast<double>(*ticks) / (moves_in_steps_ ? 1e9 : kAmdTicksPerSec);
  readings_ = std::min(readings_ + 1, kReadingsBeyondEdges);
  if (first_ && now.energy_uj == first_->energy_uj) {
    last_ = now;
    return;
  }
  if (first_ && least_w_ && now.energy_uj > first_->energy_uj) judge_step(now);
  first_ = last_ = now;
  least_lately_w_ = latest_w_;
}

void StallWatch::judge_step(const Reading& now) {
  const double passed_sec = to_seconds(now.at - first_->at);
  const double joules = static_cast<double>(now.energy_uj - first_->energy_uj) / 1e6;
  const bool stood = standstill_sec() > (moves_in_steps_ ? kLongestStepSec : kLongestCachedSec);
  if (!stood && readings_ < kReadingsBeyondEdges) return;
  // One that was not seen to stand may have counted a lull between samples, or been stale at either end.
  const double counted_sec = joules / (stood ? *least_lately_w_ : *least_w_);
  if (counted_sec < kLeastShareCounted * (passed_sec - (stood ? 0 : kLongestStepSec)))
    add_loss(passed_sec - counted_sec, stood ? *last_ : now, losses_);
}

StallWatch::Losses StallWatch::losses() const {
  Losses losses = losses_;
  if (!first_) return losses;
  // At the close it has had no chance to catch up. But a table whose ticks moved was not from a cache.
  const bool was_fresh = !moves_in_steps_ && last_->throttle_sec != first_->throttle_sec;
  if (standstill_sec() > (was_fresh ? kLongestCachedSec : 2 * kLongestStepSec))
    add_loss(standstill_sec(), *last_, losses);
  return losses;
}

void StallWatch::add_loss(double seconds, const Reading& end, Losses& losses) const {
  losses.energy_sec += seconds;
  const double throttle_counted_sec = end.throttle_sec.value_or(0) - first_->throttle_sec.value_or(0);
  if (throttle_counted_sec < kLeastShareCounted * to_seconds(end.at - first_->at))
    losses.throttle_sec += seconds;
}

}  // namespace wattlap
