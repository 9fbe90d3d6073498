#pragma once

#include <string>
#include <vector>

namespace wattlap {

struct Axis {
  struct Tick {
    double value = 0;
    std::string text;
  };

  std::string title;  ///< With its unit.
  double low = 0;
  double high = 1;
  std::vector<Tick> ticks;

  /// Widened to end on round numbers.
  static Axis around(std::string title, double low, double high);

  /// From `low` to `high` exactly, with ticks at the round numbers between.
  static Axis between(std::string title, double low, double high);

  /// 0 at the low end and 1 at the high end.
  double position(double value) const;
};

}  // namespace wattlap
