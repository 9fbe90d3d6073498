#include "analysis/merge.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <set>

#include "analysis/merge_activity.hpp"
#include "analysis/merge_health.hpp"
#include "analysis/merge_settings.hpp"
#include "analysis/merge_work.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/limiter.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

using Inputs = std::vector<NodeInput>;

constexpr double kShortestLikeLength = 0.97;

/// Unread if any node's is.
template <typename Get, typename Combine>
Figure over_nodes(const Inputs& inputs, Get get, Combine combine) {
  Figure result;
  for (const NodeInput& input : inputs) {
    const Figure part = std::invoke(get, input.report);
    if (!part) return std::nullopt;
    result = result ? combine(*result, *part) : *part;
  }
  return round_to(result, 6);
}

template <typename Get>
Figure summed(const Inputs& inputs, Get get) {
  return over_nodes(inputs, get, std::plus());
}

template <typename Get>
Figure greatest(const Inputs& inputs, Get get) {
  return over_nodes(inputs, get, [](double a, double b) { return std::max(a, b); });
}

template <typename T>
T common(const Inputs& inputs, T Report::*field) {
  const T& first = inputs.front().report.*field;
  return std::all_of(inputs.begin(), inputs.end(),
                     [&](const NodeInput& input) { return input.report.*field == first; })
             ? first
             : T{};
}

const std::string& host_of(const NodeInput& input) {
  return input.report.host ? *input.report.host : input.path;
}

Result<void> check_inputs(const Inputs& inputs, std::optional<std::size_t> expected_nodes) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].report.nodes)
      return fail("{} is already a merged report; merge the nodes' own", inputs[index].path);
    if (index > 0 && host_of(inputs[index]) == host_of(inputs[index - 1])) {
      return fail("{} and {} are both from node {}", inputs[index - 1].path, inputs[index].path,
                  host_of(inputs[index]));
    }
  }
  if (expected_nodes && inputs.size() > *expected_nodes)
    return fail("there are {} nodes, but --expect-nodes says {}", inputs.size(), *expected_nodes);
  return {};
}

void add_counts(const Report& node, Report& merged) {
  merged.aborted = merged.aborted || node.aborted;
  if (merged.exit_code.value_or(0) == 0 && node.exit_code) merged.exit_code = node.exit_code;
  *merged.samples += node.samples.value_or(0);
  merged.query_errors += node.query_errors;
  merged.throttle_query_errors += node.throttle_query_errors;
  merged.node_query_errors += node.node_query_errors;
  if (node.last_error) merged.last_error = node.last_error;
  if (node.throttle_last_error) merged.throttle_last_error = node.throttle_last_error;
}

void add_node(NodeInput& input, Report& merged) {
  Report& node = input.report;
  const std::string& host = host_of(input);
  MemberReport member{
      host,           {},           node.started_unix, node.measured_sec, node.total_power_w, node.energy_j,
      node.exit_code, node.aborted, node.node};
  const std::vector<int> serving = node.serving_gpus.value_or(std::vector<int>());
  for (const auto* list : {&serving, &std::as_const(node.unread_gpus)}) {
    for (const int gpu : *list) node.per_gpu[gpu];
  }
  std::map<int, int> numbers;
  for (auto& [gpu, card] : node.per_gpu) {
    const int number = numbers[gpu] = static_cast<int>(merged.per_gpu.size());
    card.host = host;
    card.host_gpu = gpu;
    if (!card.windows_read)
      card.windows_read = card.power_throttle_fraction ? node.windows_total.value_or(1) : 0;
    if (!card.samples && !card.avg_power_w) card.samples = 0;
    merged.per_gpu.emplace_hint(merged.per_gpu.end(), number, std::move(card));
    member.gpus.push_back(number);
  }
  const auto renumber = [&](const std::vector<int>& from, std::vector<int>& to) {
    for (const int gpu : from) {
      if (numbers.contains(gpu)) to.push_back(numbers.at(gpu));
    }
  };
  renumber(serving, *merged.serving_gpus);
  renumber(node.unread_gpus, merged.unread_gpus);
  renumber(node.power_throttled_gpus, merged.power_throttled_gpus);
  for (const Warning& warning : node.warnings) {
    const bool about_card = warning.gpu && numbers.contains(*warning.gpu);
    merged.warnings.push_back({warning.code,
                               about_card ? std::optional(numbers.at(*warning.gpu)) : std::nullopt,
                               host + ": " + warning.message});
  }

  merge_settings(node, numbers, merged);
  merge_health(node, numbers, merged);
  merge_activity(node, numbers, merged);
  add_counts(node, merged);
  merged.nodes->push_back(std::move(member));
}

/// When a node was measuring, on the wall clock.
std::optional<Interval> measured_span(const Report& node) {
  if (!node.started_unix || (node.windows.empty() && !node.measured_sec)) return std::nullopt;
  if (node.windows.empty()) return Interval{*node.started_unix, *node.started_unix + *node.measured_sec};
  const bool all_listed = std::ssize(node.windows) == node.windows_total;
  return Interval{*node.started_unix + node.windows.front().start_sec,
                  all_listed
                      ? *node.started_unix + node.windows.back().start_sec + node.windows.back().time_sec
                      : HUGE_VAL};
}

/// Whether the nodes measured one and the same stretch of time.
bool nodes_measured_together(const Inputs& inputs, Report& merged) {
  std::pair<double, const NodeInput*> last_start{-HUGE_VAL, nullptr};
  std::pair<double, const NodeInput*> first_end{HUGE_VAL, nullptr};
  std::set<std::string> jobs;
  for (const NodeInput& input : inputs) {
    if (input.report.job_id) jobs.insert(*input.report.job_id);
    const auto span = measured_span(input.report);
    if (span && span->low > last_start.first) last_start = {span->low, &input};
    if (span && span->high < first_end.first) first_end = {span->high, &input};
  }
  if (last_start.first > first_end.first) {
    add_warning(merged, Warn::no_overlap, {},
                fmt::format("the totals are null, because {} began measuring {} after {} had finished",
                            host_of(*last_start.second), wording::seconds(last_start.first - first_end.first),
                            host_of(*first_end.second)));
  }
  if (jobs.size() > 1)
    add_warning(
        merged, Warn::different_jobs, {},
        fmt::format("the nodes ran in different jobs, such as {} and {}", *jobs.begin(), *jobs.rbegin()));
  const Figure longest_sec = greatest(inputs, &Report::measured_sec);
  const Figure shortest_sec =
      over_nodes(inputs, &Report::measured_sec, [](double a, double b) { return std::min(a, b); });
  const bool unlike = inputs.front().report.window_source && !common(inputs, &Report::window_source) &&
                      longest_sec && *shortest_sec < kShortestLikeLength * *longest_sec;
  if (unlike) {
    add_warning(
        merged, Warn::different_windows, {},
        fmt::format(
            "the totals are null, because the nodes found their windows in different ways, and measured "
            "for {} to {}; give them all the same marks",
            wording::seconds(shortest_sec), wording::seconds(longest_sec)));
  }
  return !unlike && last_start.first <= first_end.first;
}

/// Whether the totals can be given.
bool every_node_is_read(const Inputs& inputs, std::optional<std::size_t> expected_nodes, Report& merged) {
  bool whole = inputs.size() >= expected_nodes.value_or(0);
  if (!whole)
    add_warning(merged, Warn::node_missing, {},
                fmt::format("the totals are null, because only {} of {} nodes have a report", inputs.size(),
                            *expected_nodes));
  for (const NodeInput& input : inputs) {
    if (input.report.total_power_w && input.report.unread_gpus.empty()) continue;
    whole = false;
    add_warning(merged, Warn::node_missing, {},
                fmt::format("the totals are null, because {} has no total power", host_of(input)));
  }
  return whole;
}

/// Estimates stay in the nodes' own reports.
void add_cpu_totals(const Inputs& inputs, Report& merged) {
  if (std::none_of(inputs.begin(), inputs.end(), [](const NodeInput& input) { return input.report.cpu; }))
    return;
  CpuReport& cpu = merged.cpu.emplace();
  for (const auto field :
       {&CpuReport::package_j, &CpuReport::dram_j, &CpuReport::energy_j, &CpuReport::avg_power_w})
    cpu.*field = summed(inputs, [&](const Report& node) { return node.cpu ? (*node.cpu).*field : Figure(); });
  if (!cpu.energy_j)
    add_warning(merged, Warn::cpu_energy_unread, {}, "the CPUs' energy is null, because a node has none");
}

void add_totals(const Inputs& inputs, Report& merged) {
  add_cpu_totals(inputs, merged);
  merged.total_power_w = summed(inputs, &Report::total_power_w);
  merged.max_power_w = greatest(inputs, &Report::max_power_w);
  merged.energy_j = summed(inputs, &Report::energy_j);
  if (!merged.serving_gpus->empty())
    merged.avg_power_w =
        round_to(*merged.total_power_w / static_cast<double>(merged.serving_gpus->size()), 2);
}

void add_window_means(const Inputs& inputs, std::size_t index, WindowReport& window) {
  const auto serving = [](const Report& node) {
    return static_cast<double>(node.serving_gpus.value_or(std::vector<int>()).size());
  };
  const auto clocks_mhz = [&](const Report& node) {
    const Figure mean = node.windows[index].sclk_mean_mhz;
    return mean ? Figure(*mean * serving(node)) : std::nullopt;
  };
  window.total_power_w =
      summed(inputs, [&](const Report& node) { return node.windows[index].total_power_w; });
  window.sclk_mean_mhz = round_to(rounded_ratio(summed(inputs, clocks_mhz), summed(inputs, serving)), 1);
  std::vector<std::optional<std::string>> limiters;
  for (const NodeInput& input : inputs) limiters.push_back(input.report.windows[index].limiter);
  window.limiter = combined_limiter(limiters);
}

void add_windows_and_phases(const Inputs& inputs, bool whole, Report& merged) {
  const Report& first = inputs.front().report;
  for (const NodeInput& input : inputs) {
    merged.phases.insert(input.report.phases.begin(), input.report.phases.end());
    merged.windows_total = std::max(merged.windows_total, input.report.windows_total);
  }
  for (auto& entry : merged.phases) {
    const auto phase_of = [&](const Report& node) {
      return node.phases.contains(entry.first) ? node.phases.at(entry.first) : PhaseReport{};
    };
    entry.second = {*greatest(inputs, [&](const Report& node) { return phase_of(node).time_sec; }),
                    whole ? summed(inputs, [&](const Report& node) { return phase_of(node).total_power_w; })
                          : std::nullopt};
  }
  const auto alike = [&](const NodeInput& input) {
    return input.report.windows.size() == first.windows.size();
  };
  if (!std::all_of(inputs.begin(), inputs.end(), alike)) {
    add_warning(merged, Warn::different_windows, {},
                "the nodes have different numbers of windows, so none is listed");
    return;
  }
  for (std::size_t index = 0; index < first.windows.size(); ++index) {
    const auto of_window = [index](auto field) {
      return [=](const Report& node) { return node.windows[index].*field; };
    };
    const double offset_sec =
        first.started_unix && merged.started_unix ? *first.started_unix - *merged.started_unix : 0;
    merged.windows.push_back(
        {first.windows[index].name, round_to(first.windows[index].start_sec + std::max(offset_sec, 0.0), 6),
         *greatest(inputs, of_window(&WindowReport::time_sec)),
         whole ? summed(inputs, of_window(&WindowReport::energy_j)) : std::nullopt,
         whole ? greatest(inputs, of_window(&WindowReport::power_throttle_fraction)) : std::nullopt});
    if (whole) add_window_means(inputs, index, merged.windows.back());
  }
}

}  // namespace

Result<Report> merge_nodes(Inputs inputs, std::optional<std::size_t> expected_nodes) {
  std::stable_sort(inputs.begin(), inputs.end(), [](const NodeInput& a, const NodeInput& b) {
    return strverscmp(host_of(a).c_str(), host_of(b).c_str()) < 0;
  });
  if (const auto sound = check_inputs(inputs, expected_nodes); !sound) return failure_of(sound);
  const Report& first = inputs.front().report;
  Report merged{.source = first.source,
                .phase = "measured",
                .label = common(inputs, &Report::label),
                .tags = common(inputs, &Report::tags),
                .params = common(inputs, &Report::params),
                .command = common(inputs, &Report::command),
                .command_digest = common(inputs, &Report::command_digest),
                .kernel = common(inputs, &Report::kernel),
                .driver_version = common(inputs, &Report::driver_version),
                .job_id = common(inputs, &Report::job_id),
                .started_unix = over_nodes(inputs, &Report::started_unix,
                                           [](double a, double b) { return std::min(a, b); }),
                .interval_sec = greatest(inputs, &Report::interval_sec),
                .samples = 0,
                .measured_sec = greatest(inputs, &Report::measured_sec),
                .window_source = first.window_source,
                .edge_uncertainty_sec = greatest(inputs, &Report::edge_uncertainty_sec),
                .serving_gpus = std::vector<int>(),
                .throttle_threshold = common(inputs, &Report::throttle_threshold),
                .nodes = std::vector<MemberReport>()};
  // Commands that differ in a secret alone are still not one command.
  if (!merged.command_digest && first.command_digest) merged.command.clear();
  const bool all_read = every_node_is_read(inputs, expected_nodes, merged);
  const bool whole = nodes_measured_together(inputs, merged) && all_read;
  if (first.source && !common(inputs, &Report::source))
    add_warning(merged, Warn::different_source, {}, "the nodes were read through different sources");
  add_windows_and_phases(inputs, whole, merged);
  for (NodeInput& input : inputs) add_node(input, merged);
  if (whole) add_totals(inputs, merged);
  merge_work(inputs, whole, merged);
  return merged;
}

}  // namespace wattlap
