// The file of busy intervals that goes beside a report.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace wattlap {

struct BusyInterval {
  double start_sec = 0;
  double stop_sec = 0;
  double busy_fraction = 1;  ///< Below 1 where short stretches were joined.
};

/// By the keys of `activity.devices`.
using BusyTimeline = std::map<std::string, std::vector<BusyInterval>>;

std::string to_csv(const BusyTimeline& timeline);

/// The error names the file.
Result<BusyTimeline> read_busy_timeline(const std::string& path);

}  // namespace wattlap
