#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "support/scripted_round.hpp"
#include "telemetry/sampler.hpp"

namespace wattlap {

/// A card whose every millisecond is known, and whose counters and sensor can go wrong.
class ModelCard {
 public:
  struct Stretch {
    int from_ms = 0;
    int to_ms = 0;

    bool has(int ms) const { return ms >= from_ms && ms < to_ms; }
  };

  static constexpr double kIdleW = 230;
  static constexpr double kCapW = 700;

  // Set these before the first run().
  Stretch frozen_energy;
  Stretch stall;  ///< All counters stand still.
  Stretch spike;
  Stretch lost;
  int reset_ms = -1;
  double spike_w = 60'000;
  double energy_unit = 1;
  int step_ms = 1;  ///< The counters move this often.
  bool host_ticks = false;
  std::uint64_t first_tick = 1000;

  /// It is throttled while at its cap.
  ModelCard& run(int ms, double watts) {
    for (; ms > 0; --ms) {
      const int now = length_ms();
      Moment next = moments_.back();
      const int limited = watts >= kCapW ? 1 : 0;
      next.watts = watts;
      next.true_j += watts / 1000;
      next.true_limited += limited;
      if (now == reset_ms) next.joules = next.ticks = next.limited = 0;
      if (!stall.has(now)) {
        next.joules += frozen_energy.has(now) ? 0 : watts / 1000;
        next.ticks += 1;
        next.limited += limited;
      }
      moments_.push_back(next);
    }
    return *this;
  }

  int length_ms() const { return static_cast<int>(moments_.size()) - 1; }
  double joules(int from_ms, int to_ms) const { return moment(to_ms).true_j - moment(from_ms).true_j; }
  double limited_sec(int from_ms, int to_ms) const {
    return (moment(to_ms).true_limited - moment(from_ms).true_limited) / 1000;
  }

  /// `stale_ms` is how old the driver's table is, up to the 2 ms that it admits to.
  Counters counters(int ms, int stale_ms = 0) const {
    const int shown_ms = std::max(0, ms - stale_ms);
    const Moment& shown = moment(shown_ms - shown_ms % step_ms);
    const auto count = [](double value) { return static_cast<std::uint64_t>(value); };
    Counters read =
        ticks((first_tick + count(shown.ticks)) % (std::uint64_t{1} << 32U), count(shown.limited));
    read.usual_ticks_per_sec = 1000;
    read.tick_width = CounterWidth{32, 2000};
    if (host_ticks) {
      read = ticks(count(1e6 * ms), count(1e6 * shown.limited));
      read.step_ticks = 100'000'000;
    }
    read.energy_uj = count(shown.joules * energy_unit * 1e6);
    read.power_w = spike.has(ms) ? spike_w : moment(shown_ms).watts;
    read.age = std::chrono::milliseconds(2);
    return read;
  }

  Sample sample(int ms, int stale_ms = 0) const {
    Sample read{
        .span = {at(ms / 1e3), at(ms / 1e3)}, .interval = std::chrono::milliseconds(100), .direct = true};
    if (lost.has(ms)) return read;
    read.counters = {{0, counters(ms, stale_ms)}};
    CardSample& card = read.cards.emplace_back(working(0, read.counters[0].second.power_w));
    card.power_cap_w = kCapW;
    card.gpu_busy_fraction = moment(ms).watts > kIdleW ? 1 : 0;
    card.drop_impossible_values();
    return read;
  }

  EdgeRead edge(int ms, int stale_ms = 0) const {
    EdgeRead read{.span = {at(ms / 1e3), at(ms / 1e3)}, .slow = {{0, {.power_cap_w = kCapW}}}};
    if (!lost.has(ms)) read.counters[0] = counters(ms, stale_ms);
    return read;
  }

  /// When the sampler would read it after `from_ms`.
  static std::vector<int> sample_times(int from_ms, int to_ms, bool dense) {
    std::vector<int> times;
    for (int ms = from_ms + 10; ms < to_ms;) {
      times.push_back(ms);
      const Duration age = dense ? Duration(std::chrono::milliseconds(ms - from_ms)) : std::chrono::hours(1);
      ms += static_cast<int>(dense_interval(age, std::chrono::milliseconds(100)) /
                             std::chrono::milliseconds(1));
    }
    return times;
  }

 private:
  struct Moment {
    double watts = kIdleW;
    double true_j = 0;
    double true_limited = 0;
    double joules = 1e6;
    double ticks = 0;
    double limited = 500;
  };

  const Moment& moment(int ms) const { return moments_.at(static_cast<std::size_t>(ms)); }

  std::vector<Moment> moments_{Moment{}};
};

/// Plays a card's history to a round, as the sampler and the edge reader would.
class ModelRound : public ScriptedRound {
 public:
  explicit ModelRound(ModelCard model, bool trims = false) : ScriptedRound(trims), model_(std::move(model)) {
    context.interval = std::chrono::milliseconds(100);
  }

  void sample_until(int ms) {
    for (const int time :
         ModelCard::sample_times(changed_ms_, ms, state->phases().phase() == Phase::measured)) {
      if (time >= sampled_ms_) state->add_sample(model_.sample(time, stale_ms()));
    }
    sampled_ms_ = ms;
  }

  void mark(int ms, std::optional<Phase> phase, PhaseChange change = {}) {
    sample_until(ms);
    changed_ms_ = ms;
    change.phase = phase;
    change.at = at(ms / 1e3);
    state->enter(change);
    if (state->edge_wanted()) state->add_edge(model_.edge(ms, stale_ms()), change.at, change.at);
  }

  bool has_stale_tables = false;

 private:
  int stale_ms() { return has_stale_tables ? static_cast<int>(random_() % 3) : 0; }

  ModelCard model_;
  std::minstd_rand random_;
  int changed_ms_ = 0;
  int sampled_ms_ = 0;
};

}  // namespace wattlap
