// Where a noisy figure stepped from one level to another.
#pragma once

#include <cstddef>
#include <vector>

namespace wattlap {

/// A level must hold for so many values, or it is an outlier.
constexpr std::size_t kShortestLevel = 3;

struct ChangePoint {
  std::size_t index = 0;     ///< Of the first value at the new level.
  std::size_t earliest = 0;  ///< Given the noise, the step lies from here to `latest`.
  std::size_t latest = 0;
};

struct Segmentation {
  std::vector<ChangePoint> steps;
  double noise = 0;  ///< The relative deviation of one value.
};

/// Seeded binary segmentation of the logarithms of `values`, which must be positive. A series with no step
/// gives one with at most the chance `false_alarm`.
Segmentation find_steps(const std::vector<double>& values, double false_alarm);

}  // namespace wattlap
