#include "base/numbers.hpp"
#include "base/text.hpp"
#include "render/frontier_view.hpp"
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

/// That of the one setting of the cards that is swept.
Figure value_of(const Recommendation& recommendation, const SettingResult* result) {
  return result != nullptr && recommendation.swept ? Figure(result->setting) : Figure();
}

const char* objective_name(const RecommendOptions& options) {
  if (options.power_budget_w) return "power_budget";
  return options.seeks_least_energy() ? "energy" : "throughput";
}

void write_setting_result(JsonWriter& json, const Recommendation& recommendation,
                          const SettingResult& result) {
  const auto object = json.object();
  json.key("value").value(value_of(recommendation, &result));
  write_operating_point(json, result.point);
  json.key("ties_with_best").value(result.ties_with_best);
  if (result.fleet) {
    const auto fleet = json.key("in_budget").object();
    json.key("nodes").value(result.fleet->nodes);
    json.key("node_power_w").value(result.fleet->node_power_w);
    json.key("per_second").value(result.fleet->work_per_second);
  }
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

/// With their columns' titles, which are the same for every point.
std::vector<std::pair<std::string, Cell>> further_cells(const Recommendation& recommendation,
                                                        const SettingResult& result) {
  std::vector<std::pair<std::string, Cell>> cells;
  if (!recommendation.swept && result.point.power_cap_w) {
    cells.emplace_back("power_cap_w", Cell::number(result.point.power_cap_w));
    cells.emplace_back("core_clock_mhz", Cell::number(result.point.clock_mhz));
  }
  for (const auto& [name, value] : result.point.params) cells.emplace_back("param." + name, value);
  if (result.fleet) {
    cells.emplace_back("in_budget.nodes", Cell::number(result.fleet->nodes));
    cells.emplace_back("in_budget.per_second", Cell::number(result.fleet->work_per_second));
  }
  const auto& points = recommendation.frontier.points;
  if (recommendation.several_axes && !points.empty())
    cells.emplace_back(
        "standing",
        std::string(
            name_of(points[static_cast<std::size_t>(&result - recommendation.settings.data())].standing)));
  return cells;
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
    json.key("objective").value(objective_name(recommendation.options));
    json.key("best").value(value_of(recommendation, best));
    if (best != nullptr) {
      write_setting_result(json.key("best_point"), recommendation, *best);
    } else {
      json.key("best_point").value(Figure());
    }
    write_trade_off(json, best);
    json.key("baseline")
        .value(
            value_of(recommendation, recommendation.settings.empty() ? nullptr : &recommendation.baseline()));
    json.key("per_unit_of").value(recommendation.kind_of_work);
    {
      const auto settings = json.key("settings").array();
      for (const SettingResult& result : recommendation.settings)
        write_setting_result(json, recommendation, result);
    }
    write_frontier(json, recommendation.frontier);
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
    std::vector<Cell> row{Cell::number(value_of(recommendation, &result)),
                          std::to_string(result.origins.size()),
                          recommendation.kind_of_work.value_or(""),
                          Cell::number(result.energy_j.mean),
                          Cell::number(result.time_s.mean),
                          Cell::number(round_to(result.energy_saving, kFractionDecimals)),
                          Cell::number(round_to(result.slowdown, kFractionDecimals)),
                          join(result.misses, " "),
                          &result == recommendation.best() ? "true" : "false"};
    for (const auto& [name, ms] : result.latency_ms) row.push_back(Cell::number(ms));
    for (auto& [title, cell] : further_cells(recommendation, result)) {
      if (table.rows.empty()) table.columns.push_back({title});
      row.push_back(std::move(cell));
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace wattlap
