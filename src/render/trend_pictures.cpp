#include <fmt/core.h>

#include <algorithm>

#include "render/chart.hpp"
#include "render/trend_view.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostFiguresDrawn = 24;
constexpr std::size_t kMostStepsLabelled = 6;

Axis axis_of_dates(double from, double to) {
  constexpr double kTwoDaysSec = 2 * 86400;
  Axis axis{"Start of the round (UTC)", from, std::max(to, from + 1)};
  for (const double share : {0.1, 0.5, 0.9}) {
    const double at = from + share * (axis.high - from);
    axis.ticks.push_back({at, wording::utc_time(at, to - from < kTwoDaysSec ? "%m-%d %R" : "%F")});
  }
  return axis;
}

std::string figure_over_time(const TrendSeries& series, const TrendFigure& figure) {
  const auto time_of = [&](std::size_t index) { return *figure.rounds[index]->started_unix; };
  const std::size_t last = figure.values.size() - 1;
  const auto [least, most] = std::minmax_element(figure.values.begin(), figure.values.end());
  const double margin = std::max((*most - *least) * 0.1, *most * 0.01);
  const std::string title = figure_title(figure.metric);
  Chart chart(axis_of_dates(time_of(0), time_of(last)),
              Axis::between(title, std::max(*least - margin, 0.0), *most + margin));
  std::vector<Point> points;
  for (std::size_t index = 0; index <= last; ++index)
    points.push_back({time_of(index), figure.values[index]});
  chart.line(points, 0, 1);
  std::vector<Point> levels;
  for (const TrendStep& step : figure.steps) {
    const double at = time_of(step.at.index);
    if (levels.empty()) levels.push_back({time_of(0), step.before});
    levels.insert(levels.end(), {{at, step.before}, {at, step.after}});
    chart.limit_down(at, figure.steps.size() > kMostStepsLabelled
                             ? ""
                             : fmt::format("{:+.1f}%", 100 * (step.after / step.before - 1)));
  }
  if (!levels.empty()) {
    levels.push_back({time_of(last), levels.back().y});
    chart.line(levels, 1, 2.5);
  }
  return chart.figure(
      title + (series.name.empty() ? "" : ": " + series.name),
      fmt::format("Each round{}. The noise is {}. The axis does not start at 0.",
                  levels.empty() ? "" : ", and the median between steps", wording::relative(figure.noise)),
      false);
}

}  // namespace

std::vector<std::string> trend_pictures(const ArchiveTrend& trend) {
  std::vector<std::string> pictures;
  for (const bool stepped : {true, false}) {
    for (const TrendSeries& series : trend.series) {
      for (const TrendFigure& figure : series.figures) {
        if (figure.steps.empty() != stepped && pictures.size() < kMostFiguresDrawn)
          pictures.push_back(figure_over_time(series, figure));
      }
    }
  }
  return pictures;
}

}  // namespace wattlap
