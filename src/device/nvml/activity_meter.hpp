#pragma once

#include <memory>

#include "device/nvml/library.hpp"
#include "device/readings.hpp"

namespace wattlap::nvml {

/// A card's activity from its performance monitor (GPM), which Hopper and later have.
class ActivityMeter {
 public:
  ActivityMeter(const Api& api, Handle device);
  ActivityMeter(const ActivityMeter&) = delete;
  ActivityMeter& operator=(const ActivityMeter&) = delete;
  ~ActivityMeter();

  /// The next figures cover only the time from the next call, so that none reaches across a window's edge.
  void restart() { previous_time_.reset(); }

  /// Adds figures only when enough time has passed since the last ones.
  void add_to(CardSample& sample, Instant now);

 private:
  const Api& api_;
  Handle device_;
  std::unique_ptr<GpmQuery> query_;  ///< Empty if the card has no GPM.
  std::optional<Instant> previous_time_;
};

}  // namespace wattlap::nvml
