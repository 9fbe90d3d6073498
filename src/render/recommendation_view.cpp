#include "render/recommendation_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

/// As the user gave it, not rounded.
std::string limit_percent(double fraction) {
  return fmt::format("{:.10g}%", fraction * 100);
}

std::string limits_in_words(const RecommendOptions& options) {
  std::vector<std::string> limits;
  if (options.max_slowdown) limits.push_back("a slowdown of at most " + limit_percent(*options.max_slowdown));
  for (const auto& [name, ms] : options.max_latency_ms)
    limits.push_back(fmt::format("{} of at most {} ms", name, ms));
  return wording::listed(limits);
}

/// "18% less energy", or "the same energy".
std::string more_or_less(double change, std::string_view what) {
  if (round_to(change, 9) == 0) return fmt::format("the same {}", what);
  return fmt::format("{} {} {}", wording::relative(change), change < 0 ? "less" : "more", what);
}

std::string best_in_words(const Recommendation& recommendation, const SettingResult& best) {
  const Swept swept = *recommendation.swept;
  const char* noun = names_of(swept).noun;
  const std::string limits = limits_in_words(recommendation.options);
  const std::string unit = unit_compared(recommendation);
  const Figure margin = recommendation.options.energy_margin;
  const std::string choice = fmt::format(
      "{}{} {} the least energy{}", limits.empty() ? "" : "With " + limits + ", ",
      setting_text(swept, best.setting),
      margin > 0.0 ? fmt::format("is the lowest {} within {} of", noun, limit_percent(*margin)) : "uses",
      unit.empty() ? "" : " for each " + unit);
  const SettingResult& highest = recommendation.settings.back();
  if (&best == &highest) return fmt::format("{}; it is the highest {}, so nothing is saved.", choice, noun);
  return fmt::format("{}: against {}, it takes {} and {}.", choice, setting_text(swept, highest.setting),
                     more_or_less(-best.energy_saving, "energy"), more_or_less(best.slowdown, "time"));
}

std::string signed_percent(double change) {
  return fmt::format("{:+.1f}%", round_to(change * 100, 1));
}

std::string with_interval(const std::string& mean, const Estimate& estimate) {
  if (!estimate.ci95) return mean;
  return fmt::format("{} ±{:.1f}%", mean, 50 * estimate.ci95->width() / estimate.mean);
}

std::string remark_on(const Recommendation& recommendation, const SettingResult& result) {
  if (&result == recommendation.best()) return "best";
  std::vector<std::string> remarks;
  for (const std::string& miss : result.misses) {
    const std::string name = miss.substr(miss.find('.') + 1);
    if (!miss.starts_with(metric::kLatency)) {
      remarks.emplace_back("too slow");
    } else {
      remarks.push_back(name + (result.latency_ms.at(name) ? " too high" : " unread"));
    }
  }
  if (recommendation.best() != nullptr &&
      &result == &recommendation.settings[recommendation.least_energy_index])
    remarks.emplace_back("least energy");
  return join(remarks, ", ");
}

Table table_of_settings(const Recommendation& recommendation) {
  const Swept swept = *recommendation.swept;
  const std::string unit = unit_compared(recommendation);
  Table table{.columns = {{swept == Swept::clock ? "Clock limit" : "Cap"},
                          {"Rounds"},
                          {unit.empty() ? "Energy" : "J/" + unit},
                          {"Change"},
                          {unit.empty() ? "Time" : "s/" + unit},
                          {"Change"}}};
  for (const auto& [name, ms] : recommendation.options.max_latency_ms)
    table.columns.push_back({name + " (ms)"});
  table.columns.push_back({"Note", Table::Align::left});
  const auto spell_energy = unit.empty() ? wording::joules : wording::number;
  const auto spell_time = unit.empty() ? wording::seconds : wording::number;
  for (const SettingResult& result : recommendation.settings) {
    const bool is_baseline = &result == &recommendation.settings.back();
    std::vector<Cell> row{setting_text(swept, result.setting),
                          std::to_string(result.origins.size()),
                          with_interval(spell_energy(result.energy_j.mean), result.energy_j),
                          is_baseline ? "baseline" : signed_percent(-result.energy_saving),
                          with_interval(spell_time(result.time_s.mean), result.time_s),
                          is_baseline ? "baseline" : signed_percent(result.slowdown)};
    for (const auto& [name, ms] : result.latency_ms) row.emplace_back(wording::number(ms));
    row.emplace_back(remark_on(recommendation, result));
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace

std::string unit_compared(const Recommendation& recommendation) {
  if (recommendation.kind_of_work == kUnnamedWork) return "unit of work";
  return recommendation.kind_of_work ? wording::unit_of_work(*recommendation.kind_of_work) : "";
}

std::vector<std::string> recommendation_sentences(const Recommendation& recommendation) {
  if (recommendation.settings.empty()) return {"No round is usable, so no setting can be recommended."};
  const SweptNames names = names_of(*recommendation.swept);
  if (const SettingResult* best = recommendation.best()) {
    const std::string options = recommendation.hold_options.empty()
                                    ? fmt::format("{} {}", names.option, best->setting)
                                    : recommendation.hold_options;
    return {best_in_words(recommendation, *best), fmt::format("To hold it: wattlap run {} -- ...", options)};
  }
  if (recommendation.outcome == Recommendation::Outcome::one_setting) {
    return {fmt::format("Every usable round ran at {}, so there is nothing to choose between.",
                        setting_text(*recommendation.swept, recommendation.settings.front().setting))};
  }
  return {fmt::format("No {} is known to give {}.", names.noun, limits_in_words(recommendation.options))};
}

Document recommendation_document(const Recommendation& recommendation) {
  Document document{.title = "The recommended setting",
                    .verdict = recommendation_sentences(recommendation),
                    .table_title = "Settings"};
  for (const Warning& warning : recommendation.warnings) document.warnings.push_back(warning.message);
  const std::vector<SettingResult>& settings = recommendation.settings;
  if (settings.empty()) return document;
  document.table = table_of_settings(recommendation);
  if (std::any_of(settings.begin(), settings.end(), [](const auto& each) { return each.origins.size() > 1; }))
    document.table_notes.emplace_back("Means of repeats, ± their 95% intervals.");
  if (const SettingResult* best = recommendation.best()) {
    const std::string against = " against " + setting_text(*recommendation.swept, settings.back().setting);
    document.highlights = {
        {setting_text(*recommendation.swept, best->setting), names_of(*recommendation.swept).noun},
        {signed_percent(-best->energy_saving), "energy" + against},
        {signed_percent(best->slowdown), "time" + against}};
  }
  return document;
}

}  // namespace wattlap
