#pragma once

#include <optional>
#include <string>
#include <vector>

#include "render/axis.hpp"
#include "report/report.hpp"

namespace wattlap {

struct Point {
  double x = 0;
  double y = 0;
};

/// A measurement, with its intervals.
struct Marker {
  Point at;
  std::optional<Interval> x_range;
  std::optional<Interval> y_range;
  std::string label;  ///< Left out where it would run into another.
  std::string tooltip;
  bool hollow = false;
  bool ringed = false;  ///< It stands out, and its label is not cut short.
};

/// One picture, as inline SVG.
///
/// Places across are percentages and heights are pixels, so it fills any width while its text keeps
/// its size. Shapes are drawn in the order given. A series is an index into the colours.
class Chart {
 public:
  Chart(Axis x, Axis y, double plot_height = 220);

  void shade(double from_x, double to_x, const std::string& label, bool strongly);
  /// Points on the lower edge from left to right, then on the upper edge back.
  void band(const std::vector<Point>& outline, std::size_t series);
  void line(const std::vector<Point>& points, std::size_t series, double width = 1.5);
  void marker(const Marker& marker, std::size_t series);
  /// From the left edge to `marker`, with its label at the end.
  void bar(const Marker& marker, std::size_t series);
  /// A stretch of a row, the paler the lower its `density`. It is never thinner than a line.
  void box(double from_x, double to_x, double y, double density, std::size_t series);
  void limit_across(double y, const std::string& label);
  void limit_down(double x, const std::string& label);
  void add_to_legend(const std::string& name, std::size_t series);

  std::string figure(const std::string& title, const std::string& caption, bool wide) const;

 private:
  std::string across(double x) const;
  double down(double y) const;
  std::string stretched(const std::vector<Point>& points, std::string_view attributes) const;
  std::string whiskers(const Marker& marker, std::string_view attributes) const;
  std::string axes() const;

  Axis x_;
  Axis y_;
  double plot_height_;
  std::string shapes_;
  std::string labels_;
  std::string legend_;
  std::vector<Point> labelled_;
};

}  // namespace wattlap
