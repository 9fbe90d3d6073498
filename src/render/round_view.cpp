#include "render/round_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <span>

#include "analysis/round_summary.hpp"
#include "analysis/verdict.hpp"
#include "base/text.hpp"
#include "render/activity_view.hpp"
#include "render/cpu_view.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

using namespace wording;

std::string role_of(int gpu, const Report& report) {
  const auto lists = [&](const std::vector<int>& cards) {
    return std::find(cards.begin(), cards.end(), gpu) != cards.end();
  };
  if (lists(report.unread_gpus)) return std::string(kUnread);
  if (!report.serving_gpus) return "unknown";
  return lists(*report.serving_gpus) ? "serving" : "idle";
}

/// As one would type it.
std::string command_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool plain =
        !word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()*?[]{}#~!") == std::string::npos;
    std::string text;
    for (const char c : word) text += c == '\'' ? "'\\''" : std::string(1, c);
    quoted.push_back(plain ? word : "'" + text + "'");
  }
  return join(quoted, " ");
}

std::vector<std::pair<std::string, std::string>> details_of(const Report& report,
                                                            const RoundSummary& summary) {
  std::vector<std::pair<std::string, std::string>> details{
      {"Label", report.label.value_or("")},
      {"Tags", wording::assignments(report.tags)},
      {"Params", wording::assignments(report.params)},
      {"Command", command_line(report.command)},
      {"Started", wording::utc_time(report.started_unix)},
      {"Host", report.host.value_or("")},
      {"Job", report.job_id.value_or("")},
      {"Driver", report.driver_version.value_or("")},
      {"Cards", join({summary.models.begin(), summary.models.end()}, ", ")},
      {"Source",
       report.source.value_or("") +
           (report.witness && report.witness->agreed == true ? ", confirmed by " + report.witness->source
                                                             : "") +
           (report.interval_sec ? fmt::format(", every {:g} s", *report.interval_sec) : "")}};
  std::erase_if(details, [](const auto& detail) { return detail.second.empty(); });
  return details;
}

std::vector<Cell> highlights_of(const Report& report, const RoundSummary& summary) {
  std::vector<Cell> highlights{{percent(summary.metric(metric::kThrottle)), "throttled, at most"},
                               {megahertz(summary.metric(metric::kClock)), "sustained clock"},
                               {watts(report.total_power_w), "total power"},
                               {joules(report.energy_j), "energy"}};
  if (const Figure busy = summary.metric(metric::kBusy))
    highlights.emplace_back(percent(busy), summary.busy_is_lower_bound ? "busy, at least" : "busy");
  if (const auto kind = main_kind_of_work({&summary})) {
    highlights.emplace_back(number(summary.metric(metric::kRate + *kind)), spaced(*kind) + "/s");
    highlights.emplace_back(joules(summary.metric(metric::kJoulesPer + *kind)), "per " + unit_of_work(*kind));
  }
  return highlights;
}

std::string figure_cell(const std::map<std::string, Figure>& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found == figures.end() ? "" : number(found->second);
}

}  // namespace

Table windows_table(const Report& report) {
  using Align = Table::Align;
  constexpr std::size_t kMostShown = 50;
  // A lone window's figures are the round's.
  if (report.windows.size() < 2) return {};
  Table table{.columns = {{"Window", Align::left},
                          {"Time"},
                          {"Power"},
                          {"Clock"},
                          {"Throttled"},
                          {"Limiter", Align::left},
                          {"Energy"}}};
  for (const auto& [kind, amount] : report.work) {
    for (const std::string& title : {kind, kind + "/s", "J/" + unit_of_work(kind)})
      table.columns.push_back({title});
  }
  // A client prints many, and the tails are what its users limit.
  std::vector<std::string> latencies;
  for (const auto& [name, ms] : report.latency_ms) {
    if (report.latency_ms.size() <= 4 || name.starts_with("p99")) latencies.push_back(name);
  }
  for (const std::string& name : latencies) table.columns.push_back({name + " (ms)"});
  for (const WindowReport& window :
       std::span(report.windows).first(std::min(kMostShown, report.windows.size()))) {
    const std::string place = std::to_string(table.rows.size() + 1);
    table.rows.push_back({window.name ? place + ' ' + *window.name : place, seconds(window.time_sec),
                          watts(window.total_power_w), megahertz(window.sclk_mean_mhz),
                          percent(window.power_throttle_fraction),
                          window.limiter.value_or(std::string(kUnread)), joules(window.energy_j)});
    std::vector<Cell>& row = table.rows.back();
    for (const auto& [kind, amount] : report.work) {
      for (const auto* figures : {&window.work, &window.per_second, &window.joules_per})
        row.emplace_back(figure_cell(*figures, kind));
    }
    for (const std::string& name : latencies) row.emplace_back(figure_cell(window.latency_ms, name));
  }
  if (report.windows.size() > kMostShown) {
    table.rows.emplace_back(table.columns.size(), "");
    table.rows.back().front() = fmt::format("{} more in --json", report.windows.size() - kMostShown);
  }
  return table;
}

Document round_document(const Report& report, const std::string& path) {
  const RoundSummary summary = summary_of(report, path);
  return {.title = "GPU power: " + summary.label.value_or(path.substr(path.rfind('/') + 1)),
          .verdict = verdict_on(report),
          .highlights = highlights_of(report, summary),
          .table_title = "Cards",
          .table = cards_table(report),
          .table_notes = totals_lines(report),
          .second_table_title = "Windows",
          .second_table = windows_table(report),
          .warnings = warning_lines(report.warnings),
          .details = details_of(report, summary)};
}

Table cards_data_table(const Report& report) {
  const std::vector<std::pair<const char*, Figure CardReport::*>> figures{
      {"power_cap_w", &CardReport::power_cap_w},
      {"avg_power_w", &CardReport::avg_power_w},
      {"max_power_w", &CardReport::max_power_w},
      {"sclk_mean_mhz", &CardReport::sclk_mean_mhz},
      {"sclk_max_mhz", &CardReport::sclk_max_mhz},
      {"power_throttle_fraction", &CardReport::power_throttle_fraction},
      {"thermal_throttle_fraction", &CardReport::thermal_throttle_fraction},
      {"energy_j", &CardReport::energy_j},
      {"peak_vram_fraction", &CardReport::peak_vram_fraction}};
  Table table{.columns = {{"label"}, {"gpu"}, {"name"}, {"role"}, {"limiter"}}};
  for (const auto& [title, field] : figures) table.columns.push_back({title});
  for (const auto& [gpu, card] : report.per_gpu) {
    table.rows.push_back({report.label.value_or(""), std::to_string(gpu), card.name.value_or(""),
                          role_of(gpu, report), card.limiter.value_or("")});
    for (const auto& [title, field] : figures) table.rows.back().push_back(Cell::number(card.*field));
  }
  return table;
}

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
    table.rows.push_back({card.host ? fmt::format("{} ({}:{})", gpu, *card.host, card.host_gpu.value_or(0))
                                    : std::to_string(gpu),
                          role_of(gpu, report), watts(card.power_cap_w), watts(card.avg_power_w),
                          watts(card.max_power_w),
                          !card.sclk_mean_mhz && card.sclk_max_mhz ? "asleep" : megahertz(card.sclk_mean_mhz),
                          megahertz(card.sclk_max_mhz), throttle_share(card),
                          card.limiter.value_or(std::string(kUnread)), joules(card.energy_j)});
  }
  return table;
}

std::vector<std::string> totals_lines(const Report& report) {
  const auto windows = static_cast<std::size_t>(report.windows_total.value_or(0));
  std::vector<std::string> lines{fmt::format(
      "Measured {}on {}: power {}, energy {}",
      report.measured_sec ? fmt::format("{} in {} ", seconds(report.measured_sec), counted(windows, "window"))
                          : "",
      report.serving_gpus ? counted(report.serving_gpus->size(), "serving card")
                          : "cards that the report does not name",
      watts(report.total_power_w), joules(report.energy_j))};
  if (report.node) {
    lines.push_back(fmt::format("The whole node: power {}, limit {}, held for {}",
                                watts(report.node->avg_power_w), watts(report.node->limit_w),
                                percent(report.node->limited_fraction)));
  }
  if (const auto& governor = report.governor) {
    lines.push_back(fmt::format("The governor: phi {:g}, {} to {}; {} requests, {} clipped", governor->phi,
                                megahertz(governor->resolved_efficient_mhz),
                                megahertz(governor->resolved_max_mhz), governor->frequency_requests,
                                governor->clipped_requests));
  }
  if (report.activity) {
    for (std::string& line : activity_lines(*report.activity)) lines.push_back(std::move(line));
  }
  for (std::string& line : cpu_lines(report.cpu.value_or(CpuReport{}))) lines.push_back(std::move(line));
  for (const auto& [kind, amount] : report.work) {
    const auto of = [&, &name = kind](const std::map<std::string, Figure>& figures) {
      const auto found = figures.find(name);
      return number(found == figures.end() ? std::nullopt : found->second);
    };
    lines.push_back(fmt::format("{}: {}; per second: {}; joules each: {}", kind,
                                amount ? fmt::format("{}", *amount) : kUnread, of(report.per_second),
                                of(report.joules_per)));
  }
  for (const auto& [name, value] : report.latency_ms)
    lines.push_back(fmt::format("{} (ms): {}", name, number(value)));
  return lines;
}

}  // namespace wattlap
