#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/frontier.hpp"
#include "analysis/round_summary.hpp"
#include "analysis/statistics.hpp"
#include "analysis/trials.hpp"
#include "base/result.hpp"

namespace wattlap {

enum class Objective { energy, throughput };

struct RecommendOptions {
  std::optional<Objective> objective;
  Figure power_budget_w;  ///< For all the nodes that will run the work.
  Figure node_overhead_w;
  Figure max_slowdown;  ///< Against the baseline's time.
  Figure energy_margin;
  std::map<std::string, double> max_latency_ms;
  bool whole_rounds = false;  ///< In place of a round's named windows.

  bool seeks_least_energy() const { return !power_budget_w && objective != Objective::throughput; }
  /// Fails for options that contradict each other.
  Result<void> check() const;
};

/// How many nodes a power budget feeds at one setting.
struct Fleet {
  double node_power_w = 0;
  double nodes = 0;
  double work_per_second = 0;
  double cards_in_node = 1;
  bool cards_known = false;
  bool at_cap = false;  ///< Each card is counted at its cap. Otherwise that is unknown, and it is counted at
                        ///< its mean power.
};

/// One setting, with its repeats averaged.
struct SettingResult {
  OperatingPoint point;  ///< Only what is swept.
  double setting = 0;    ///< The value of the recommendation's `swept`, if it has one.
  std::vector<std::string> origins;
  Estimate energy_j;  ///< These two are for each unit of work, if the recommendation has a kind of work.
  Estimate time_s;
  Estimate cost;  ///< What the objective makes least.
  std::optional<Fleet> fleet;
  Figure strain;  ///< The highest ratio of a figure to its limit, unless one is unread or there is no limit.
  bool ties_with_best = false;
  double energy_saving = 0;  ///< These two are fractions, against the baseline.
  double slowdown = 0;
  double energy_spread = 0;                   ///< How far the highest repeat lies above the lowest.
  std::map<std::string, Figure> latency_ms;   ///< Those with a limit. Unread if any repeat's is.
  std::vector<std::string> missed_by_repeat;  ///< The latencies whose limit some repeat missed.
  std::vector<std::string> misses;            ///< "slowdown", "power_budget" or "latency_ms.NAME".
};

struct Recommendation {
  enum class Outcome { found, none_meets_limits, one_setting, no_usable_round };

  Outcome outcome = Outcome::no_usable_round;
  RecommendOptions options;
  std::optional<Swept> swept;  ///< These two as in `SiftedTrials`. With settings, at least one is set.
  bool several_axes = false;
  std::optional<std::string> kind_of_work;
  std::vector<SettingResult> settings;  ///< Lowest first.
  Frontier frontier;                    ///< Of `settings`, in their order.
  std::size_t baseline_index = 0;       ///< The highest setting; over several axes, the fastest.
  std::size_t best_index = 0;           ///< These two only when one was found.
  std::size_t least_energy_index = 0;   ///< Among those within the limits. Only a margin parts the two.
  std::string hold_options;             ///< Those that the best ran under, if wattlap held it.
  std::vector<Trial> left_out;
  std::vector<Warning> warnings;

  const SettingResult& baseline() const { return settings[baseline_index]; }
  const SettingResult* best() const { return outcome == Outcome::found ? &settings[best_index] : nullptr; }
};

/// Fails only if the trials are not one sweep. Having no answer is an `outcome`.
Result<Recommendation> recommend_from_trials(std::vector<Trial> trials, const RecommendOptions& options,
                                             std::optional<Swept> swept = {});

/// Likewise. Without `swept`, the swept setting is the one that varies.
Result<Recommendation> recommend_from_rounds(const std::vector<RoundSummary>& whole,
                                             const RecommendOptions& options,
                                             std::optional<Swept> swept = {});

/// A value equal to its limit passes, whichever way the last bit of either was rounded.
inline bool within_limit(double value, double limit) {
  return value <= limit * (1 + 1e-12);
}

}  // namespace wattlap
