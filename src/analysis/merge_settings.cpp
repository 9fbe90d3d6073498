#include "analysis/merge_settings.hpp"

#include <tuple>

#include "report/warnings.hpp"

namespace wattlap {
namespace {

auto what_was_asked(const Report& report) {
  const AppliedReport applied = report.applied.value_or(AppliedReport{});
  const auto asked = [](const std::optional<SettingReport>& setting) {
    return setting ? Figure(setting->asked) : std::nullopt;
  };
  const GovernorReport governor = report.governor.value_or(GovernorReport{});
  return std::tuple(report.applied.has_value(), asked(applied.power_cap_w), asked(applied.sclk_limit_mhz),
                    report.governor.has_value(), governor.phi, governor.resolved_max_mhz,
                    governor.resolved_efficient_mhz);
}

void add_setting(const std::optional<SettingReport>& node, const std::map<int, int>& numbers,
                 std::optional<SettingReport>& merged) {
  if (!node) return;
  if (!merged) merged = {.asked = node->asked};
  for (const auto by_card : {&SettingReport::read_back, &SettingReport::before}) {
    for (const auto& [gpu, value] : (*node).*by_card) {
      if (numbers.contains(gpu)) ((*merged).*by_card)[numbers.at(gpu)] = value;
    }
  }
}

void add_governor(const GovernorReport& node, GovernorReport& merged) {
  merged.frequency_requests += node.frequency_requests;
  merged.clipped_requests += node.clipped_requests;
  merged.steps += node.steps;
  merged.period_error_p99_sec = std::max(merged.period_error_p99_sec, node.period_error_p99_sec);
}

}  // namespace

void merge_settings(const Report& node, const std::map<int, int>& numbers, Report& merged) {
  if (merged.nodes->empty()) {
    if (node.applied) merged.applied = {.restored = node.applied->restored};
    merged.governor = node.governor;
  } else if (what_was_asked(node) != what_was_asked(merged)) {
    if (!has_warning(merged, Warn::different_settings))
      add_warning(merged, Warn::different_settings, {},
                  "applied and governor are null, because the nodes did not all ask for the same");
    merged.applied.reset();
    merged.governor.reset();
    return;
  } else if (node.governor) {
    add_governor(*node.governor, *merged.governor);
  }
  if (!node.applied) return;
  add_setting(node.applied->power_cap_w, numbers, merged.applied->power_cap_w);
  add_setting(node.applied->sclk_limit_mhz, numbers, merged.applied->sclk_limit_mhz);
  if (merged.applied->restored != false && node.applied->restored != true)
    merged.applied->restored = node.applied->restored;
}

}  // namespace wattlap
