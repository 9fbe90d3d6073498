#pragma once

#include <algorithm>

#include "base/saved.hpp"

namespace wattlap {

/// The most that a published figure may be off. Past it, the figure is null.
namespace tolerance {
constexpr double kEnergy = 0.03;
constexpr double kTime = 0.03;
constexpr double kMean = 0.05;  ///< Of power, or of a clock.
}  // namespace tolerance

/// A best guess, and the bounds within which the truth lies.
struct Bounded {
  double low = 0;
  double value = 0;
  double high = 0;

  double error() const { return std::max(high - value, value - low); }

  /// Whether the value is this close to the truth, wherever in the bounds that is.
  bool is_within(double share) const { return value - low <= share * low && high - value <= share * high; }

  Bounded widened(double by) const { return {low - by, value, high + by}; }
  Bounded operator*(double factor) const { return {low * factor, value * factor, high * factor}; }
  Bounded operator-() const { return {-high, -value, -low}; }
  Bounded operator+(const Bounded& other) const {
    return {low + other.low, value + other.value, high + other.high};
  }
  Bounded& operator+=(const Bounded& other) { return *this = *this + other; }

  WATTLAP_SAVED(low, value, high)
};

}  // namespace wattlap
