#include "render/comparison_data.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/verdict.hpp"
#include "render/frontier_view.hpp"
#include "report/write_json.hpp"

namespace wattlap {
namespace {

void write_estimate(JsonWriter& json, const Estimate& estimate) {
  const auto object = json.object();
  json.key("rounds").value(estimate.count);
  json.key("mean").value(estimate.mean);
  json.key("stddev").value(estimate.stddev);
  write_json(json.key("ci95"), estimate.ci95);
}

void write_change(JsonWriter& json, const Change& change) {
  const auto object = json.object();
  json.key("ratio").value(change.ratio);
  write_json(json.key("ci95"), change.ratio_ci95);
  json.key("significant").value(change.significant);
  json.key("difference").value(change.difference);
  write_json(json.key("difference_ci95"), change.difference_ci95);
  json.key("p_value").value(change.p_value);
}

void write_group(JsonWriter& json, const Group& group, bool is_baseline) {
  const auto object = json.object();
  json.key("label").value(group.name());
  json.key("rounds").value(group.repeats.rounds.size());
  json.key("power_cap_w").value(group.repeats.power_cap_w);
  json.key("sclk_max_mhz").value(group.repeats.sclk_max_mhz);
  write_json(json.key("params"), group.repeats.params);
  json.key("limiter").value(group.limiter);
  json.key("slowest_gpu").value(group.slowest ? std::optional(group.slowest->gpu) : std::nullopt);
  std::vector<std::string> files;
  files.reserve(group.repeats.rounds.size());
  for (const RoundSummary* round : group.repeats.rounds) files.push_back(round->path);
  json.key("files").value(files);
  {
    const auto metrics = json.key("metrics").object();
    for (const auto& [name, estimate] : group.metrics) write_estimate(json.key(name), estimate);
  }
  if (is_baseline) return;
  const auto changes = json.key("vs_baseline").object();
  for (const auto& [name, change] : group.vs_baseline) write_change(json.key(name), change);
}

void add_range(std::vector<Cell>& row, const std::optional<Interval>& range) {
  row.push_back(Cell::number(range ? Figure(range->low) : std::nullopt));
  row.push_back(Cell::number(range ? Figure(range->high) : std::nullopt));
}

void add_metric(std::vector<Cell>& row, const Estimate* estimate, const Change* change) {
  row.push_back(Cell::number(estimate ? Figure(estimate->mean) : std::nullopt));
  add_range(row, estimate ? estimate->ci95 : std::nullopt);
  row.push_back(Cell::number(change ? change->ratio : std::nullopt));
  add_range(row, change ? change->ratio_ci95 : std::nullopt);
  row.emplace_back(change != nullptr && change->significant ? fmt::format("{}", *change->significant) : "");
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  JsonWriter json;
  {
    const auto object = json.object();
    const Group* baseline = comparison.groups.empty() ? nullptr : &comparison.groups[comparison.baseline];
    json.key("baseline").value(baseline ? std::optional(baseline->name()) : std::nullopt);
    {
      const auto groups = json.key("groups").array();
      for (const Group& group : comparison.groups) write_group(json, group, &group == baseline);
    }
    write_frontier(json, comparison.frontier);
    json.key("verdict").value(verdict_on(comparison));
    write_json(json.key("warnings"), comparison.warnings);
    const auto left_out = json.key("left_out").array();
    for (const RoundSummary* round : comparison.left_out) {
      const auto entry = json.object();
      json.key("file").value(round->path);
      json.key("reason").value(round->defect->kind());
    }
  }
  return json.take();
}

Table comparison_data_table(const Comparison& comparison) {
  std::set<std::string> names;
  for (const Group& group : comparison.groups) {
    for (const auto& [name, estimate] : group.metrics) names.insert(name);
  }
  Table table{.columns = {{"label"}, {"rounds"}, {"power_cap_w"}, {"sclk_max_mhz"}, {"limiter"}}};
  for (const std::string& name : names) {
    for (const char* part : {"", ".low", ".high", ".ratio", ".ratio_low", ".ratio_high", ".significant"})
      table.columns.push_back({name + part});
  }
  for (const Group& group : comparison.groups) {
    std::vector<Cell> row{group.name(), std::to_string(group.repeats.rounds.size()),
                          Cell::number(group.repeats.power_cap_w), Cell::number(group.repeats.sclk_max_mhz),
                          group.limiter.value_or("")};
    for (const std::string& name : names) add_metric(row, group.metric(name), group.change(name));
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace wattlap
