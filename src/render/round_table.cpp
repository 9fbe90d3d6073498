#include "render/round_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

using namespace wording;

/// Bounds narrower than this would only clutter the table.
constexpr double kBoundsWorthShowing = 0.05;

std::string role_of(int gpu, const Report& report) {
  const auto lists = [&](const std::vector<int>& cards) {
    return std::find(cards.begin(), cards.end(), gpu) != cards.end();
  };
  if (lists(report.unread_gpus) || !report.serving_gpus) return std::string(kUnread);
  return lists(*report.serving_gpus) ? "serving" : "idle";
}

std::string throttle_cell(const CardReport& card) {
  const auto& bounds = card.power_throttle_bounds;
  if (!bounds || bounds->high - bounds->low < kBoundsWorthShowing)
    return percent(card.power_throttle_fraction);
  return fmt::format("{} ({:.0f}-{:.0f}%)", percent(card.power_throttle_fraction),
                     std::floor(bounds->low * 100), std::ceil(bounds->high * 100));
}

}  // namespace

Table cards_table(const Report& report) {
  using Align = Table::Align;
  Table table{.columns = {{"GPU"},
                          {"Role", Align::left},
                          {"Cap"},
                          {"Power"},
                          {"Peak"},
                          {"Clock"},
                          {"Limit"},
                          {"Throttled"},
                          {"Limiter", Align::left},
                          {"Energy"}}};
  for (const auto& [gpu, card] : report.per_gpu) {
    table.rows.push_back({std::to_string(gpu), role_of(gpu, report), watts(card.power_cap_w),
                          watts(card.avg_power_w), watts(card.max_power_w),
                          !card.sclk_mean_mhz && card.sclk_max_mhz ? "asleep" : megahertz(card.sclk_mean_mhz),
                          megahertz(card.sclk_max_mhz), throttle_cell(card),
                          card.limiter.value_or(std::string(kUnread)), joules(card.energy_j)});
  }
  return table;
}

std::vector<std::string> totals_lines(const Report& report) {
  std::vector<std::string> lines{
      fmt::format("Measured {} in {} on {}: power {}, energy {}", seconds(report.measured_sec),
                  counted(static_cast<std::size_t>(report.windows_total.value_or(0)), "window"),
                  counted(report.serving_gpus.value_or(std::vector<int>()).size(), "serving card"),
                  watts(report.total_power_w), joules(report.energy_j))};
  for (const auto& [kind, amount] : report.work) {
    const auto of = [&, &name = kind](const std::map<std::string, Figure>& figures) {
      const auto found = figures.find(name);
      return number(found == figures.end() ? std::nullopt : found->second);
    };
    lines.push_back(fmt::format("{}: {}; per second: {}; joules each: {}", kind,
                                amount ? fmt::format("{}", *amount) : kUnread, of(report.per_second),
                                of(report.joules_per)));
  }
  return lines;
}

}  // namespace wattlap
