#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace wattlap {

using Params = std::map<std::string, std::string>;

/// Numbers come first and go by size, so that 8 is before 64.
bool value_is_less(const std::string& a, const std::string& b);

/// The settings of the cards and of the benchmark under which a round ran.
struct OperatingPoint {
  Figure power_cap_w;
  Figure clock_mhz;
  Params params;

  /// "900 W, concurrency=32". Never rounded, since it is there to be typed.
  std::string text() const;

  bool operator==(const OperatingPoint&) const = default;
  bool operator<(const OperatingPoint& other) const;
};

/// Clears whatever is the same in all of them.
void keep_what_varies(const std::vector<OperatingPoint*>& points);

}  // namespace wattlap
