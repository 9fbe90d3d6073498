#include "analysis/merge_work.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"

namespace wattlap {
namespace {

Figure figure_of(const std::map<std::string, Figure>& figures, const std::string& kind) {
  const auto found = figures.find(kind);
  return found == figures.end() ? std::nullopt : found->second;
}

Figure sum_of(Figure a, Figure b) {
  return a && b ? Figure(*a + *b) : std::nullopt;
}

bool is_about(double value, double other) {
  return std::abs(value - other) <= 1e-3 * other;
}

template <typename Part>
void sum_work(const Part& node, Part& merged) {
  for (const auto& [kind, amount] : node.work) {
    merged.work[kind] = sum_of(merged.work.try_emplace(kind, 0.0).first->second, amount);
    merged.joules_per[kind] = merged.per_second[kind] = std::nullopt;
  }
  for (const auto& [name, ms] : node.latency_ms)
    merged.latency_ms[name] = std::max(merged.latency_ms[name], ms);
}

/// The energy and the time that a kind of work is divided into.
struct Cost {
  Figure energy_j;
  Figure time_sec;
};

Cost cost_of(const std::string& kind, const std::vector<NodeInput>& inputs, const Report& merged) {
  const auto took_the_whole_round = [&](const NodeInput& input) {
    const Figure rate = figure_of(input.report.per_second, kind);
    return !(rate > 0.0) || is_about(figure_of(input.report.work, kind).value_or(0) / *rate,
                                     input.report.measured_sec.value_or(0));
  };
  if (std::all_of(inputs.begin(), inputs.end(), took_the_whole_round))
    return {merged.energy_j, merged.measured_sec};
  Cost cost{0, 0};
  double amount = 0;
  for (const WindowReport& window : merged.windows) {
    const Figure done = figure_of(window.work, kind);
    if (!(done > 0.0)) continue;
    amount += *done;
    cost = {sum_of(cost.energy_j, window.energy_j), sum_of(cost.time_sec, window.time_sec)};
  }
  return is_about(amount, merged.work.at(kind).value_or(0)) ? cost : Cost{};
}

/// A node that counted work but gave no figure for it had a reason.
bool withheld(const std::vector<NodeInput>& inputs, std::map<std::string, Figure> Report::*figures,
              const std::string& kind) {
  return std::any_of(inputs.begin(), inputs.end(), [&](const NodeInput& input) {
    const Report& node = input.report;
    return node.aborted ||
           (figure_of(node.work, kind) > 0.0 && (node.*figures).contains(kind) && !(node.*figures).at(kind));
  });
}

}  // namespace

void merge_work(const std::vector<NodeInput>& inputs, bool whole, Report& merged) {
  for (const NodeInput& input : inputs) {
    sum_work(input.report, merged);
    if (const Figure failed = input.report.failed_requests)
      merged.failed_requests = merged.failed_requests.value_or(0) + *failed;
    for (std::size_t index = 0; index < merged.windows.size(); ++index)
      sum_work(input.report.windows[index], merged.windows[index]);
  }
  for (const auto& entry : merged.work) {
    const std::string& kind = entry.first;
    if (!whole || withheld(inputs, &Report::per_second, kind)) continue;
    const bool has_joules = !withheld(inputs, &Report::joules_per, kind);
    const auto divide = [&](const Cost& cost, auto& part) {
      if (has_joules) part.joules_per[kind] = rounded_ratio(cost.energy_j, part.work.at(kind));
      part.per_second[kind] = rounded_ratio(part.work.at(kind), cost.time_sec);
    };
    divide(cost_of(kind, inputs, merged), merged);
    for (WindowReport& window : merged.windows) {
      if (window.work.contains(kind)) divide({window.energy_j, window.time_sec}, window);
    }
  }
}

}  // namespace wattlap
