#pragma once

#include <optional>

#include "analysis/timeline.hpp"
#include "render/chart.hpp"

namespace wattlap {

/// The time axis and the shaded phases that a round's pictures share, so that they line up.
class TimeFrame {
 public:
  /// Without a timeline, only the windows are known.
  TimeFrame(const Report& report, const std::optional<Timeline>& timeline);

  Chart chart(Axis y, double plot_height = 220) const;

  /// A time in the axis's unit.
  double at(double time_sec) const { return std::min(time_sec, end_sec_) / unit_.second; }

 private:
  double end_sec_ = 0;
  std::vector<PhaseSpan> phases_;
  std::pair<const char*, double> unit_{"s", 1};
};

}  // namespace wattlap
