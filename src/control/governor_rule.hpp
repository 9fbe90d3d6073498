#pragma once

#include <vector>

#include "base/result.hpp"
#include "device/activity.hpp"

// The arithmetic of GEOPM's gpu_activity agent. docs/governor.md states it.
namespace wattlap {

constexpr double kDefaultPhi = 0.5;

struct GovernorRule {
  struct Step {
    double mhz = 0;
    bool clipped = false;
  };

  double phi = kDefaultPhi;
  double low_mhz = 0;
  double high_mhz = 0;

  /// Without an efficient clock it takes the middle of the range.
  static Result<GovernorRule> resolve(std::optional<double> phi, double least_mhz, double most_mhz,
                                      std::optional<double> efficient_mhz);

  Step step(const Activity& seen) const;
};

/// The nearest of `steps`, which ascend. A tie goes up.
double nearest_step(const std::vector<double>& steps, double mhz);

}  // namespace wattlap
