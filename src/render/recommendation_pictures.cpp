#include <fmt/core.h>

#include <algorithm>

#include "render/chart.hpp"
#include "render/frontier_view.hpp"
#include "render/recommendation_view.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostSettingsDrawn = 500;

std::string curve_over_settings(const Recommendation& recommendation, Estimate SettingResult::*figure,
                                const std::string& name, const std::string& symbol, Figure limit) {
  const std::vector<SettingResult>& settings = recommendation.settings;
  const SweptNames swept = names_of(*recommendation.swept);
  const std::string each = unit_compared(recommendation);
  const std::string unit = each.empty() ? symbol : symbol + "/" + each;
  std::vector<Point> points;
  double top = limit.value_or(0);
  for (const SettingResult& result : settings) {
    points.push_back({result.setting, (result.*figure).mean});
    top = std::max(top, points.back().y);
  }
  const double margin = (points.back().x - points.front().x) * 0.1;
  Chart chart(
      Axis::between(fmt::format("{} ({})", recommendation.swept == Swept::clock ? "Clock limit" : "Power cap",
                                swept.unit),
                    points.front().x - margin, points.back().x + margin),
      Axis::around(fmt::format("{} ({})", name, unit), 0, top * 1.08));
  chart.line(points, 0, 2);
  if (limit) chart.limit_across(*limit, "limit");
  for (const SettingResult& result : settings) {
    const bool is_best = &result == recommendation.best();
    const std::string setting = setting_text(*recommendation.swept, result.setting);
    const double mean = (result.*figure).mean;
    chart.marker({.at = {result.setting, mean},
                  .label = is_best ? setting : "",
                  .tooltip = fmt::format("{}: {} {}", setting, wording::number(mean), unit)},
                 is_best ? 1 : 0);
  }
  return chart.figure(fmt::format("{} against the {}", name, swept.noun),
                      recommendation.best() ? "Means. The recommended setting is named." : "Means.", false);
}

}  // namespace

std::vector<std::string> recommendation_pictures(const Recommendation& recommendation) {
  const std::vector<SettingResult>& settings = recommendation.settings;
  if (recommendation.several_axes) {
    return frontier_pictures(
        recommendation.frontier,
        {recommendation.best() != nullptr ? std::optional(recommendation.best_index) : std::nullopt,
         recommendation.options.max_latency_ms});
  }
  if (settings.size() < 2 || settings.size() > kMostSettingsDrawn) return {};
  Figure longest;
  if (const Figure slowdown = recommendation.options.max_slowdown)
    longest = settings.back().time_s.mean * (1 + *slowdown);
  return {curve_over_settings(recommendation, &SettingResult::energy_j, "Energy", "J", std::nullopt),
          curve_over_settings(recommendation, &SettingResult::time_s, "Time", "s", longest)};
}

}  // namespace wattlap
