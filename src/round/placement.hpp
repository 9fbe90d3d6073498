#pragma once

#include <map>
#include <span>

#include "device/readings.hpp"

namespace wattlap {

/// Where a benchmark's own timer ran, between the two markers around it.
struct Placement {
  Instant start;
  /// By card: the energy above idle of work between the markers that the timer would have left out.
  std::map<int, double> work_outside_j;
};

/// The timer ran for `length`, starting between `earliest` and `latest`, and ending by `end`. It covered the
/// benchmark's work, so this is the start that takes in the most energy.
Placement place_timer(std::span<const Sample* const> samples, Instant earliest, Instant latest,
                      Duration length, Instant end);

/// A card that does not tell may be.
bool is_working(const CardSample& card);

}  // namespace wattlap
