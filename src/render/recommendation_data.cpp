#include "base/numbers.hpp"
#include "base/text.hpp"
#include "render/recommendation_view.hpp"
#include "report/write_json.hpp"

namespace wattlap {
namespace {

/// Enough to drop the tail that 1 - 0.8 has in binary.
constexpr int kFractionDecimals = 12;

const char* outcome_name(Recommendation::Outcome outcome) {
  switch (outcome) {
    case Recommendation::Outcome::found:
      return "found";
    case Recommendation::Outcome::none_meets_limits:
      return "none_meets_limits";
    case Recommendation::Outcome::one_setting:
      return "one_setting";
    case Recommendation::Outcome::no_usable_round:
      break;
  }
  return "no_usable_round";
}

void write_trade_off(JsonWriter& json, const SettingResult* result) {
  json.key("energy_saving")
      .value(result ? Figure(round_to(result->energy_saving, kFractionDecimals)) : Figure());
  json.key("slowdown").value(result ? Figure(round_to(result->slowdown, kFractionDecimals)) : Figure());
}

void write_setting_result(JsonWriter& json, const SettingResult& result) {
  const auto object = json.object();
  json.key("value").value(result.setting);
  json.key("rounds").value(result.origins.size());
  json.key("energy_j").value(result.energy_j.mean);
  write_json(json.key("energy_ci95"), result.energy_j.ci95);
  json.key("time_s").value(result.time_s.mean);
  write_json(json.key("time_ci95"), result.time_s.ci95);
  write_trade_off(json, &result);
  write_json(json.key("latency_ms"), result.latency_ms);
  json.key("misses").value(result.misses);
  json.key("origins").value(result.origins);
}

}  // namespace

std::string recommendation_json(const Recommendation& recommendation) {
  JsonWriter json;
  {
    const auto object = json.object();
    const SettingResult* best = recommendation.best();
    json.key("status").value(outcome_name(recommendation.outcome));
    const std::optional<Swept> swept = recommendation.swept;
    json.key("setting").value(swept ? std::optional<std::string>(names_of(*swept).field) : std::nullopt);
    json.key("best").value(best ? Figure(best->setting) : Figure());
    write_trade_off(json, best);
    json.key("baseline")
        .value(recommendation.settings.empty() ? Figure() : recommendation.settings.back().setting);
    json.key("per_unit_of").value(recommendation.kind_of_work);
    {
      const auto settings = json.key("settings").array();
      for (const SettingResult& result : recommendation.settings) write_setting_result(json, result);
    }
    json.key("verdict").value(recommendation_sentences(recommendation));
    write_json(json.key("warnings"), recommendation.warnings);
    const auto left_out = json.key("left_out").array();
    for (const Trial& trial : recommendation.left_out) {
      const auto entry = json.object();
      json.key("origin").value(trial.origin);
      json.key("reason").value(trial.defect->kind());
    }
  }
  return json.take();
}

Table recommendation_data_table(const Recommendation& recommendation) {
  Table table{.columns = {{recommendation.swept ? names_of(*recommendation.swept).field : "setting"},
                          {"rounds"},
                          {"per_unit_of"},
                          {"energy_j"},
                          {"time_s"},
                          {"energy_saving"},
                          {"slowdown"},
                          {"misses"},
                          {"best"}}};
  for (const auto& [name, ms] : recommendation.options.max_latency_ms)
    table.columns.push_back({metric::kLatency + name});
  for (const SettingResult& result : recommendation.settings) {
    std::vector<Cell> row{Cell::number(result.setting),
                          std::to_string(result.origins.size()),
                          recommendation.kind_of_work.value_or(""),
                          Cell::number(result.energy_j.mean),
                          Cell::number(result.time_s.mean),
                          Cell::number(round_to(result.energy_saving, kFractionDecimals)),
                          Cell::number(round_to(result.slowdown, kFractionDecimals)),
                          join(result.misses, " "),
                          &result == recommendation.best() ? "true" : "false"};
    for (const auto& [name, ms] : result.latency_ms) row.push_back(Cell::number(ms));
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace wattlap
