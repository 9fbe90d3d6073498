#include "analysis/steps.hpp"

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

Figure figure_in(const std::map<std::string, Figure>& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found == figures.end() ? Figure() : found->second;
}

/// A figure that any of the windows lacks is left out.
std::map<std::string, double> metrics_of_windows(const std::vector<const WindowReport*>& windows,
                                                 const std::string& kind) {
  const auto all = [&](auto has) { return std::all_of(windows.begin(), windows.end(), has); };
  double time_sec = 0;
  double energy_j = 0;
  double work = 0;
  for (const WindowReport* window : windows) {
    time_sec += window->time_sec;
    energy_j += window->energy_j.value_or(0);
    work += figure_in(window->work, kind).value_or(0);
  }
  std::map<std::string, double> metrics{{metric::kWork + kind, work}};
  if (time_sec > 0) metrics[metric::kTime] = time_sec;
  if (all([](const WindowReport* each) { return each->energy_j > 0.0; })) metrics[metric::kEnergy] = energy_j;
  if (work > 0 &&
      all([&](const WindowReport* each) { return figure_in(each->joules_per, kind).has_value(); }))
    metrics[metric::kJoulesPer + kind] = energy_j / work;
  if (time_sec > 0 &&
      all([&](const WindowReport* each) { return figure_in(each->per_second, kind).has_value(); }))
    metrics[metric::kRate + kind] = work / time_sec;
  for (const auto& entry : windows.front()->latency_ms) {
    const std::string& name = entry.first;
    if (!all([&](const WindowReport* each) { return figure_in(each->latency_ms, name).has_value(); }))
      continue;
    double& highest = metrics[metric::kLatency + name];
    for (const WindowReport* window : windows)
      highest = std::max(highest, *figure_in(window->latency_ms, name));
  }
  return metrics;
}

std::map<std::string, std::string> params_in(const std::string& window_name) {
  std::map<std::string, std::string> params;
  for (const std::string_view part : split(window_name, ',')) {
    const auto param = parse_assignment(trim(part), "");
    if (!param || !params.insert(*param).second) return {{"window", window_name}};
  }
  return params;
}

}  // namespace

decltype(RoundSummary::steps) steps_of(const Report& report, const std::string& kind) {
  // Windows past the list may belong to any name.
  if (report.windows_total > std::ssize(report.windows)) return {};
  std::map<std::string, std::vector<const WindowReport*>> by_name;
  for (const WindowReport& window : report.windows) {
    if (window.name) by_name[*window.name].push_back(&window);
  }
  std::erase_if(by_name, [&](const auto& named) {
    return std::none_of(named.second.begin(), named.second.end(),
                        [&](const WindowReport* each) { return figure_in(each->work, kind) > 0.0; });
  });
  if (by_name.size() < 2) return {};
  decltype(RoundSummary::steps) steps;
  for (const auto& [name, windows] : by_name) steps.emplace_back(name, metrics_of_windows(windows, kind));
  return steps;
}

std::vector<RoundSummary> split_into_steps(const std::vector<RoundSummary>& rounds) {
  std::vector<RoundSummary> points;
  for (RoundSummary round : rounds) {
    const auto steps = std::exchange(round.steps, {});
    if (steps.empty() || round.defect) {
      points.push_back(std::move(round));
      continue;
    }
    for (const auto& [name, metrics] : steps) {
      RoundSummary& step = points.emplace_back(round);
      step.metrics = metrics;
      if (!step.start.empty()) step.start += ' ' + name;
      for (const auto& [param, value] : params_in(name)) step.params[param] = value;
    }
  }
  return points;
}

}  // namespace wattlap
