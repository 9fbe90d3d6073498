#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/round_summary.hpp"
#include "report/report.hpp"

namespace wattlap {

struct Limits {
  Figure max_power_w;
  Figure max_per_gpu_power_w;
  Figure max_throttle_fraction;
  Figure min_sclk_mhz;
  Figure max_energy_j;
  std::map<std::string, double> max_latency_ms;
  Figure max_energy_regression;
  Figure max_slowdown;
  std::map<std::string, double>
      max_latency_regression;                 ///< The empty name stands for each that the baseline has.
  std::set<std::string> allowed_differences;  ///< From the baseline: the names of aspects.

  bool needs_baseline() const {
    return max_energy_regression || max_slowdown || !max_latency_regression.empty();
  }
};

enum class Judgement { pass, fail, unknown };

std::string_view name_of(Judgement judgement);

struct Check {
  std::string name;  ///< The flag that asked for it, without its dashes; or "round".
  std::optional<int> gpu;
  Judgement status = Judgement::unknown;
  Figure value;
  Figure limit;
  std::string message;
  std::optional<Interval> ci95;  ///< Of a change against the baseline, where there are repeats.
  std::string round;             ///< Its report, where several are checked.
  std::string subject;           ///< Tells apart checks of one name that are not about cards.
};

struct GateResult {
  Judgement status = Judgement::unknown;
  std::vector<Check> checks;  ///< Each round's first says whether it can be judged at all.
  std::vector<Warning> warnings;
};

/// Fails closed: what was not read is `unknown`, and so is everything about a round with a defect.
/// A limit that is plainly broken outweighs one that is unknown.
///
/// The reports come with their paths. Each must keep the absolute limits, and their mean those against the
/// baseline.
GateResult judge(const std::vector<std::pair<std::string, Report>>& reports, const Limits& limits,
                 const std::vector<RoundSummary>& baseline);

}  // namespace wattlap
