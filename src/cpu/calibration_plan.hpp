#pragma once

#include <string>

#include "cpu/microbenchmarks.hpp"

namespace wattlap {

struct CalibrationStep {
  std::string workload;
  std::vector<PinnedStress> plan;
};

/// Idle; each loop on one CPU, half of them and all; and pairs of loops on CPUs that share a cache, and on
/// the threads of one core. Loads take turns, so that a machine that warms up favours none.
std::vector<CalibrationStep> plan_calibration(const Topology& topology);

}  // namespace wattlap
