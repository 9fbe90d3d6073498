#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "render/chart.hpp"
#include "render/frontier_view.hpp"
#include "render/page_style.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostPointsLabelled = 8;

struct PlottedFigure {
  std::string title;
  std::function<const Estimate&(const FrontierPoint&)> of;
};

/// The points of one line share all but their load: the param with the most values, or else the clock limit.
std::map<OperatingPoint, std::vector<std::size_t>> lines_of(const Frontier& frontier) {
  std::map<std::string, std::set<std::string>> values;
  for (const FrontierPoint& point : frontier.points) {
    for (const auto& [name, value] : point.at.params) values[name].insert(value);
  }
  const auto load = std::max_element(values.begin(), values.end(), [](const auto& a, const auto& b) {
    return a.second.size() < b.second.size();
  });
  std::map<OperatingPoint, std::vector<std::size_t>> lines;
  for (std::size_t index = 0; index < frontier.points.size(); ++index) {
    OperatingPoint shared = frontier.has_several_axes() ? frontier.points[index].at : OperatingPoint{};
    load == values.end() ? shared.clock_mhz.reset() : void(shared.params.erase(load->first));
    lines[shared].push_back(index);
  }
  return lines;
}

Axis axis_for(const Frontier& frontier, const PlottedFigure& figure, Figure limit) {
  double least = figure.of(frontier.points.front()).mean;
  double most = std::max(least, limit.value_or(0));
  for (const FrontierPoint& point : frontier.points) {
    least = std::min({least, figure.of(point).mean, limit.value_or(least)});
    most = std::max(most, figure.of(point).mean);
  }
  const double margin = std::max((most - least) * 0.1, most * 0.02);
  return Axis::between(figure.title, std::max(least - margin, 0.0), most + margin);
}

/// Two repeats can give an interval that is far wider than the picture.
std::optional<Interval> cut_to(const std::optional<Interval>& range, const Axis& axis) {
  return range ? std::optional(Interval{std::max(range->low, axis.low), std::min(range->high, axis.high)})
               : std::nullopt;
}

Chart draw_points(const Frontier& frontier, const PlottedFigure& across, const PlottedFigure& up,
                  std::optional<std::size_t> best, Figure limit) {
  const Axis x = axis_for(frontier, across, limit);
  const Axis y = axis_for(frontier, up, {});
  Chart chart(x, y, 300);
  if (limit) chart.limit_down(*limit, "");
  const auto lines = lines_of(frontier);
  std::vector<std::pair<Marker, std::size_t>> markers;
  for (std::size_t series = 0; const auto& [shared, members] : lines) {
    std::vector<Point> path;
    for (const std::size_t index : members) {
      const FrontierPoint& point = frontier.points[index];
      path.push_back({across.of(point).mean, up.of(point).mean});
      const bool is_named = index == best || (!best && frontier.points.size() <= kMostPointsLabelled);
      markers.push_back({{path.back(), cut_to(across.of(point).ci95, x), cut_to(up.of(point).ci95, y),
                          is_named ? point.name : "",
                          fmt::format("{}: {}, {} ({})", point.name, wording::number(path.back().x),
                                      wording::number(path.back().y), name_of(point.standing)),
                          point.standing == Standing::beaten, index == best},
                         series});
    }
    // Rounds that differ only in their labels lie on no curve.
    if (path.size() > 1 && frontier.points[members.front()].at != frontier.points[members.back()].at)
      chart.line(path, series, 1.5);
    if (lines.size() > 1 && lines.size() <= 2 * kSeriesColours.size())
      chart.add_to_legend(shared.text(), series);
    ++series;
  }
  for (const auto& [marker, series] : markers) chart.marker(marker, series);
  return chart;
}

}  // namespace

std::vector<std::string> frontier_pictures(const Frontier& frontier, const FrontierMarks& marks) {
  if (frontier.points.size() < 2) return {};
  const auto& kind = frontier.kind_of_work;
  const std::string speed_name = kind ? "throughput" : "time";
  const PlottedFigure speed{
      kind ? fmt::format("Throughput ({}/s)", wording::spaced(*kind)) : "Measured time (s)",
      &FrontierPoint::speed};
  const PlottedFigure energy{
      kind ? fmt::format("Energy for each {} (J)", wording::unit_of_work(*kind)) : "Energy (J)",
      &FrontierPoint::energy_j};
  const std::string key = " is better. A hollow point is beaten. The axes may not start at 0.";
  std::vector<std::string> pictures;
  for (const std::string& name : frontier.latencies) {
    const PlottedFigure latency{name + " (ms)", [&name](const FrontierPoint& point) -> const Estimate& {
                                  return point.latency_ms.at(name);
                                }};
    const Figure limit =
        marks.max_latency_ms.contains(name) ? Figure(marks.max_latency_ms.at(name)) : Figure();
    pictures.push_back(draw_points(frontier, latency, speed, marks.best, limit)
                           .figure(fmt::format("{} against {}", kind ? "Throughput" : "Time", name),
                                   (kind ? "Higher and further left" : "Lower and further left") + key +
                                       (limit ? " The dashed line is the limit." : ""),
                                   false));
  }
  pictures.push_back(draw_points(frontier, speed, energy, marks.best, {})
                         .figure("Energy against " + speed_name,
                                 (kind ? "Lower and further right" : "Lower and further left") + key, false));
  return pictures;
}

}  // namespace wattlap
