#pragma once

#include <optional>

#include "device/readings.hpp"

namespace wattlap {

/// Finds the stretches of one window in which a card's counters stood still, and never made up for it.
///
/// The window's edges cannot show those. A counter that only moves in steps, or is read from a cache, catches
/// up.
class StallWatch {
 public:
  struct Losses {
    double energy_sec = 0;
    double throttle_sec = 0;
  };

  void add_power(double watts);
  void add_counters(const Counters& counters, Instant at);

  /// The closing read must have been added.
  Losses losses() const;

 private:
  struct Reading {
    Instant at;
    std::uint64_t energy_uj = 0;
    /// The time that the throttle counters have counted. Without ticks of their own, only that under the cap.
    std::optional<double> throttle_sec;
  };

  double standstill_sec() const { return to_seconds(last_->at - first_->at); }
  void judge_step(const Reading& now);
  void add_loss(double seconds, const Reading& end, Losses& losses) const;

  std::optional<Reading> first_;  ///< The first and the last to show the present energy count.
  std::optional<Reading> last_;
  std::optional<double> latest_w_;
  std::optional<double> least_lately_w_;  ///< Since `first_`.
  std::optional<double> least_w_;
  int readings_ = 0;
  bool moves_in_steps_ = false;
  Losses losses_;
};

}  // namespace wattlap
