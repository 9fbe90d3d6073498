#pragma once

#include <optional>
#include <string>
#include <vector>

#include "activity/busy_timeline.hpp"
#include "analysis/timeline.hpp"
#include "cpu/profile.hpp"
#include "report/report.hpp"

namespace wattlap {

/// The files beside a report, as far as they could be read.
struct RoundTimelines {
  std::optional<Timeline> samples;
  BusyTimeline busy;
  CpuProfile cpu;
};

/// What there is to draw over time, and each card's throttle share.
std::vector<std::string> round_pictures(const Report& report, const RoundTimelines& timelines);

}  // namespace wattlap
