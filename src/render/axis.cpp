#include "render/axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace wattlap {
namespace {

/// As many as a phone has room for.
constexpr double kMostSteps = 6;

double round_step(double span) {
  const double decade = std::pow(10.0, std::floor(std::log10(span / kMostSteps)));
  for (const double multiple : {1.0, 2.0, 5.0}) {
    if (span / (multiple * decade) <= kMostSteps) return multiple * decade;
  }
  return 10 * decade;
}

std::string tick_text(double value, double largest) {
  if (value == 0) return "0";
  if (largest >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return largest >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

/// An axis needs some length, even for one value.
double end_after(double low, double high) {
  constexpr double kLeastShare = 1e-4;
  if (high - low > std::abs(high) * kLeastShare + 1e-100) return high;
  return high + (high == 0 ? 1 : std::abs(high) / 10);
}

Axis with_ticks(Axis axis, double step) {
  const double first = std::ceil(axis.low / step - 1e-9);
  for (int index = 0; (first + index) * step <= axis.high + step * 1e-9 && index < 2 * kMostSteps; ++index) {
    axis.ticks.push_back({(first + index) * step, tick_text((first + index) * step, axis.high)});
  }
  return axis;
}

}  // namespace

Axis Axis::around(std::string title, double low, double high) {
  high = end_after(low, high);
  const double step = round_step(high - low);
  return with_ticks({std::move(title), std::floor(low / step) * step, std::ceil(high / step) * step}, step);
}

Axis Axis::between(std::string title, double low, double high) {
  high = end_after(low, high);
  return with_ticks({std::move(title), low, high}, round_step(high - low));
}

double Axis::position(double value) const {
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

}  // namespace wattlap
