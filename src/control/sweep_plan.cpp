#include "control/sweep_plan.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <cctype>
#include <filesystem>
#include <set>

#include "analysis/round_summary.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "control/sweep_record.hpp"
#include "launch/provenance.hpp"
#include "report/reader.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostRounds = 100'000;

/// "gpu_power.json" becomes "FOLDER/gpu_power.700W.2.json".
std::string path_for_round(const std::string& folder, const std::filesystem::path& name,
                           const std::string& round) {
  return std::filesystem::path(folder) /
         fmt::format("{}.{}{}", name.stem().string(), round, name.extension().string());
}

/// Only under such a name do `compare` and `recommend` find a report in a folder.
std::string report_for_round(const SweepOptions& sweep, const std::string& round) {
  std::string output = sweep.round.output.report_name();
  if (!output.starts_with("gpu_power")) output.insert(0, "gpu_power.");
  if (!output.ends_with(".json")) output += ".json";
  return path_for_round(sweep.folder, output, round);
}

/// What cannot stand in a file's name is replaced, and a checksum then keeps such names apart.
std::string name_of_params(const Params& params) {
  constexpr std::size_t kLongestPart = 120;
  std::string name;
  bool is_exact = true;
  for (const auto& [param, value] : params) {
    name += (name.empty() ? "" : ".") + param + '-';
    for (const char letter : value) {
      const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
      name += is_plain || letter == '-' || letter == '.' ? letter : '_';
      is_exact = is_exact && is_plain;
    }
  }
  if (is_exact && name.size() <= kLongestPart) return name;
  const std::string whole = wording::assignments(params);
  boost::crc_32_type crc;
  crc.process_bytes(whole.data(), whole.size());
  return fmt::format("{:.{}}-{:08x}", name, kLongestPart, crc.checksum());
}

PlannedRound plan_round(const SweepOptions& sweep, std::size_t number, std::size_t repeat) {
  PlannedRound round{number, sweep.point(number)};
  const OperatingPoint& point = round.point;
  if (point.power_cap_w) round.name += fmt::format("{:g}W.", *point.power_cap_w);
  if (point.clock_mhz) round.name += fmt::format("{:g}MHz.", *point.clock_mhz);
  if (!point.params.empty()) round.name += name_of_params(point.params) + '.';
  round.name += std::to_string(repeat);
  round.title = point.text() + (sweep.repeats > 1 || repeat > 1 ? fmt::format(", repeat {}", repeat) : "");
  round.report_path = expand_path(report_for_round(sweep, round.name));
  return round;
}

/// A param that nothing names is read from the environment, maybe by the setup's script. A needless restart
/// costs only time.
bool needs_setup(const SweepOptions& sweep, const ParamAxis& axis) {
  const Hooks& hooks = sweep.hooks;
  return axis.is_named_in(hooks.setup) || axis.is_named_in(hooks.cleanup) ||
         (!axis.is_named_in(sweep.round.command) && !axis.is_named_in(hooks.prepare));
}

Result<void> check_size(const SweepOptions& options) {
  const SearchGrid grid = options.grid();
  double points = 1;
  for (const SearchAxis& axis : grid.axes) points *= static_cast<double>(axis.size);
  if (options.search && points > kMostSearchedPoints)
    return fail("that is more than the limit of {} points to search", kMostSearchedPoints);
  if (points * static_cast<double>(options.repeats) > kMostRounds)
    return fail("that is more than the limit of {} rounds", kMostRounds);
  return {};
}

/// In a script, "${name}" is the shell's own variable, and every round would be the same.
Result<void> check_no_dollar(const SweepOptions& options) {
  const std::string all = fmt::format("{} {} {}", join(options.round.command, " "),
                                      join(options.hooks.setup, " "), join(options.hooks.prepare, " "));
  for (const ParamAxis& axis : options.params) {
    const std::size_t first = all.find('{' + axis.name + '}');
    if (first != std::string::npos && first > 0 && all[first - 1] == '$')
      return fail("${{{0}}} would be the shell's variable; write {{{0}}} or ${1}", axis.name,
                  axis.variable());
  }
  return {};
}

Result<void> look_for_earlier(const SweepOptions& sweep, PlannedRound& round) {
  const std::string path = round.report_path;
  if (!identity_of(path)) return {};
  if (!sweep.resume)
    return fail(
        "'{}' is there already; add --resume to go on with that sweep, or choose another --output-dir", path);
  const auto report = read_report(path);
  if (!report) return fail("{}; remove it to run that round again", report.error().message);

  round.done = !defect_of(*report);
  return {};
}

}  // namespace

Request SweepOptions::request_for(const OperatingPoint& point) const {
  Request request = control.request;
  if (!caps_w.empty()) request.power_cap_w = point.power_cap_w.value_or(0);
  if (!clocks_mhz.empty()) request.sclk_limit_mhz = point.clock_mhz.value_or(0);
  return request;
}

SearchGrid SweepOptions::grid() const {
  SearchGrid grid{.repeats = repeats};
  for (const ParamAxis& axis : params) {
    const bool has_order = std::all_of(axis.values.begin(), axis.values.end(), parse_number);
    grid.axes.push_back({has_order ? SearchAxis::Kind::number : SearchAxis::Kind::word, axis.values.size()});
  }
  for (const auto* values : {&clocks_mhz, &caps_w}) {
    if (!values->empty()) grid.axes.push_back({SearchAxis::Kind::card_setting, values->size()});
  }
  return grid;
}

OperatingPoint SweepOptions::point(std::size_t number) const {
  const auto take = [&number](const auto& values) {
    return values[std::exchange(number, number / values.size()) % values.size()];
  };
  OperatingPoint point;
  if (!caps_w.empty()) point.power_cap_w = take(caps_w);
  if (!clocks_mhz.empty()) point.clock_mhz = take(clocks_mhz);
  for (auto axis = params.rbegin(); axis != params.rend(); ++axis)
    point.params[axis->name] = take(axis->values);
  return point;
}

Result<Recommendation> SweepOptions::recommend(const std::vector<RoundSummary>& rounds) const {
  if (caps_w.empty() == clocks_mhz.empty()) return recommend_from_rounds(rounds, goal);
  return recommend_from_rounds(rounds, goal, caps_w.empty() ? Swept::clock : Swept::power_cap);
}

Result<void> arrange_axes(SweepOptions& options) {
  std::set<std::string> variables;
  for (const ParamAxis& axis : options.params) {
    if (!variables.insert(axis.variable()).second)
      return fail("--param: {} is given twice; put its values in one list", axis.name);
  }
  std::stable_partition(options.params.begin(), options.params.end(),
                        [&](const ParamAxis& axis) { return needs_setup(options, axis); });
  if (!options.search) return {};
  for (ParamAxis& axis : options.params) std::sort(axis.values.begin(), axis.values.end(), value_is_less);
  for (auto* values : {&options.clocks_mhz, &options.caps_w}) std::sort(values->begin(), values->end());
  return {};
}

Result<std::vector<PlannedRound>> plan_sweep(const SweepOptions& options) {
  for (const std::string& name :
       {options.round.output.report_name(), options.round.output.samples.value_or("")}) {
    if (name.find('/') != std::string::npos)
      return fail("'{}': in a sweep, --output and --samples are names inside --output-dir", name);
  }
  const PlannedRound first = plan_round(options, 0, 1);
  const auto sound = check_size(options)
                         .and_then([&] { return check_no_dollar(options); })
                         .and_then([&] { return options_for(options, first); })
                         .and_then([&](const RunOptions&) { return hooks_for(options, first); })
                         .and_then([&](const Hooks&) { return check_same_experiment(options); });
  if (!sound) return failure_of(sound);
  const SearchGrid grid = options.grid();
  std::vector<PlannedRound> rounds;
  for (std::size_t repeat = 1; repeat <= (options.search ? grid.most_rounds_at_a_point() : options.repeats);
       ++repeat) {
    for (std::size_t step = 0; step < grid.points(); ++step) {
      rounds.push_back(plan_round(options, repeat % 2 == 1 ? step : grid.points() - 1 - step, repeat));
      if (const auto looked = look_for_earlier(options, rounds.back()); !looked) return failure_of(looked);
    }
  }
  return rounds;
}

Result<RunOptions> options_for(const SweepOptions& sweep, const PlannedRound& round) {
  RunOptions options = sweep.round;
  const Params& params = round.point.params;
  options.output.report = report_for_round(sweep, round.name);
  if (options.output.samples)
    options.output.samples = path_for_round(sweep.folder, *options.output.samples, round.name);
  options.variables.push_back("WATTLAP_ROUND=" + round.name);
  for (const ParamAxis& axis : sweep.params) {
    options.variables.push_back(axis.variable() + '=' + params.at(axis.name));
    options.recording.params[axis.name] = params.at(axis.name);
  }
  std::vector<std::string> work_file{options.markers.work_file.value_or("")};
  for (auto* words : {&options.command, &options.markers.logs, &work_file}) {
    const auto filled = fill_in(*words, params);
    if (!filled) return failure_of(filled);
    *words = *filled;
  }
  if (options.markers.work_file) options.markers.work_file = work_file.front();
  return options;
}

Result<Hooks> hooks_for(const SweepOptions& sweep, const PlannedRound& round) {
  Hooks hooks = sweep.hooks;
  for (const ParamAxis& axis : sweep.params) {
    // The others change while what the setup started goes on.
    if (needs_setup(sweep, axis))
      hooks.setup_variables.push_back(axis.variable() + '=' + round.point.params.at(axis.name));
  }
  for (auto* words : {&hooks.setup, &hooks.prepare, &hooks.cleanup}) {
    const auto filled = fill_in(*words, round.point.params);
    if (!filled) return failure_of(filled);
    *words = *filled;
  }
  return hooks;
}

}  // namespace wattlap
