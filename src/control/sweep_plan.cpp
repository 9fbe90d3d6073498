#include "control/sweep_plan.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "analysis/round_summary.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "control/sweep_record.hpp"
#include "launch/provenance.hpp"
#include "report/reader.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostRounds = 100'000;

Result<void> add_values(std::string_view item, std::string_view unit, std::vector<double>& values) {
  std::vector<double> figures;
  for (const std::string_view part : split(item, ':')) {
    const auto figure = parse_quantity(trim(part), unit);
    if (!figure) return failure_of(figure);
    figures.push_back(*figure);
  }
  if (figures.size() == 1) figures = {figures[0], figures[0], 1};
  if (figures.size() != 3) return fail("'{}' is not FIRST:LAST:STEP, such as 700:1400:100", item);
  const double steps = std::abs(figures[1] - figures[0]) / figures[2];
  if (steps + static_cast<double>(values.size()) >= kMostSettings)
    return fail("that is more than the limit of {} settings", kMostSettings);
  if (std::abs(steps - std::round(steps)) > 1e-9)
    log::warning(fmt::format("the steps of {} do not reach {:g}, which is left out", item, figures[1]));
  for (int step = 0; step <= steps + 1e-9; ++step) {
    const double value = figures[0] + std::copysign(step * figures[2], figures[1] - figures[0]);
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  return {};
}

/// "gpu_power.json" becomes "FOLDER/gpu_power.700W.2.json".
std::string path_for_round(const std::string& folder, const std::filesystem::path& name,
                           const std::string& round) {
  return std::filesystem::path(folder) /
         fmt::format("{}.{}{}", name.stem().string(), round, name.extension().string());
}

PlannedRound plan_round(const SweepOptions& sweep, double value, std::size_t repeat) {
  const char* unit = sweep.swept == Swept::power_cap ? "W" : "MHz";
  const std::string name = fmt::format("{:g}{}.{}", value, unit, repeat);
  PlannedRound round{value, repeat, fmt::format("{:g} {}", value, unit), sweep.round};
  if (sweep.repeats > 1) round.title += fmt::format(", repeat {}", repeat);
  // Only under such a name do `compare` and `recommend` find a report in a folder.
  std::string output = sweep.round.output.report_name().starts_with("gpu_power")
                           ? sweep.round.output.report_name()
                           : "gpu_power." + sweep.round.output.report_name();
  if (!output.ends_with(".json")) output += ".json";
  round.options.output.report = path_for_round(sweep.folder, output, name);
  if (sweep.round.output.samples)
    round.options.output.samples = path_for_round(sweep.folder, *sweep.round.output.samples, name);
  round.options.variables.push_back("WATTLAP_ROUND=" + name);
  return round;
}

Result<void> look_for_earlier(const SweepOptions& sweep, PlannedRound& round) {
  const std::string path = round.report_path();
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

Result<std::vector<double>> parse_setting_list(std::string_view text, std::string_view unit) {
  std::vector<double> values;
  for (const std::string_view item : split(text, ',')) {
    if (item.size() == 1 && item.data() != &text.back() && parse_integer<int>(item))
      return fail("in '{}', is the comma after {} a thousands mark? Write numbers without those", text, item);
    if (const auto added = add_values(item, unit, values); !added) return failure_of(added);
  }
  return values;
}

Request SweepOptions::request_for(double value) const {
  Request request = control.request;
  (swept == Swept::power_cap ? request.power_cap_w : request.sclk_limit_mhz) = value;
  return request;
}

std::string PlannedRound::report_path() const {
  return expand_path(options.output.report_name());
}

Result<std::vector<PlannedRound>> plan_sweep(const SweepOptions& options) {
  if (options.repeats > kMostRounds / options.values.size())
    return fail("that is more than the limit of {} rounds", kMostRounds);
  for (const std::string& name :
       {options.round.output.report_name(), options.round.output.samples.value_or("")}) {
    if (name.find('/') != std::string::npos)
      return fail("'{}': in a sweep, --output and --samples are names inside --output-dir", name);
  }
  if (const auto alike = check_same_experiment(options); !alike) return failure_of(alike);
  std::vector<PlannedRound> rounds;
  std::vector<double> values = options.values;
  for (std::size_t repeat = 1; repeat <= options.repeats; ++repeat) {
    for (const double value : values) {
      if (const auto looked =
              look_for_earlier(options, rounds.emplace_back(plan_round(options, value, repeat)));
          !looked)
        return failure_of(looked);
    }
    std::reverse(values.begin(), values.end());
  }
  return rounds;
}

}  // namespace wattlap
