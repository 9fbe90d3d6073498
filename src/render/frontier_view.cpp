#include "render/frontier_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/wording.hpp"
#include "report/write_json.hpp"

namespace wattlap {
namespace {

void write_mean_and_interval(JsonWriter& json, const Estimate& estimate) {
  const auto object = json.object();
  json.key("mean").value(estimate.mean);
  write_json(json.key("ci95"), estimate.ci95);
}

}  // namespace

std::string with_interval(const std::string& mean, const Estimate& estimate) {
  if (!estimate.ci95 || estimate.mean == 0) return mean;
  return fmt::format("{} ±{:.1f}%", mean, 50 * estimate.ci95->width() / estimate.mean);
}

Table frontier_table(const Frontier& frontier) {
  const auto& kind = frontier.kind_of_work;
  const std::string units = kind == "output_tokens" ? "tokens" : kind.value_or("");
  Table table{.columns = {{"Point", Table::Align::left},
                          {"Rounds"},
                          {kind ? units + "/s" : "Time"},
                          {kind ? "J/" + wording::unit_of_work(units) : "Energy"}}};
  for (const std::string& name : frontier.latencies) table.columns.push_back({name + " (ms)"});
  table.columns.push_back({"Frontier", Table::Align::left});
  for (const FrontierPoint& point : frontier.points) {
    std::vector<Cell> row{
        point.name, std::to_string(point.energy_j.count),
        with_interval((kind ? wording::number : wording::seconds)(point.speed.mean), point.speed),
        with_interval((kind ? wording::number : wording::joules)(point.energy_j.mean), point.energy_j)};
    for (const std::string& name : frontier.latencies)
      row.emplace_back(
          with_interval(wording::number(point.latency_ms.at(name).mean), point.latency_ms.at(name)));
    row.emplace_back(point.standing == Standing::frontier ? "on it" : name_of(point.standing).data());
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::string frontier_note(const Frontier& frontier) {
  std::vector<std::string> figures{frontier.kind_of_work ? "throughput" : "time", "energy"};
  figures.insert(figures.end(), frontier.latencies.begin(), frontier.latencies.end());
  const bool repeated = std::any_of(frontier.points.begin(), frontier.points.end(),
                                    [](const FrontierPoint& point) { return point.energy_j.ci95; });
  return fmt::format(
      "The frontier is what no other point beats on {} together. A tie differs from another only within {}.",
      wording::listed(figures),
      repeated ? "noise. ± is a mean's 95% interval"
               : fmt::format("{:g}%, which single rounds cannot tell from noise", 100 * kNoiseOfOneRound));
}

void write_operating_point(JsonWriter& json, const OperatingPoint& point) {
  json.key("power_cap_w").value(point.power_cap_w);
  json.key("core_clock_mhz").value(point.clock_mhz);
  write_json(json.key("params"), point.params);
}

void write_frontier(JsonWriter& json, const Frontier& frontier) {
  const auto points = json.key("frontier").array();
  for (const FrontierPoint& point : frontier.points) {
    const auto object = json.object();
    json.key("name").value(point.name);
    write_operating_point(json, point.at);
    json.key("standing").value(name_of(point.standing));
    json.key("rival").value(point.standing == Standing::frontier
                                ? std::nullopt
                                : std::optional(frontier.points[point.rival].name));
    write_mean_and_interval(json.key(frontier.kind_of_work ? "per_second" : "time_s"), point.speed);
    write_mean_and_interval(json.key("energy_j"), point.energy_j);
    const auto latencies = json.key("latency_ms").object();
    for (const std::string& name : frontier.latencies)
      write_mean_and_interval(json.key(name), point.latency_ms.at(name));
  }
}

}  // namespace wattlap
