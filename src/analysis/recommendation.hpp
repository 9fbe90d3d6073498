#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/round_summary.hpp"
#include "analysis/statistics.hpp"
#include "analysis/trials.hpp"
#include "base/result.hpp"

namespace wattlap {

struct RecommendOptions {
  Figure max_slowdown;  ///< Against the highest setting's time.
  Figure energy_margin;
  std::map<std::string, double> max_latency_ms;
};

/// One setting, with its repeats averaged.
struct SettingResult {
  double setting = 0;
  std::vector<std::string> origins;
  Estimate energy_j;  ///< These two are for each unit of work, if the recommendation has a kind of work.
  Estimate time_s;
  double energy_saving = 0;  ///< These two are fractions, against the highest setting.
  double slowdown = 0;
  double energy_spread = 0;                   ///< How far the highest repeat lies above the lowest.
  std::map<std::string, Figure> latency_ms;   ///< Those with a limit. Unread if any repeat's is.
  std::vector<std::string> missed_by_repeat;  ///< The latencies whose limit some repeat missed.
  std::vector<std::string> misses;            ///< "slowdown", or "latency_ms.NAME".
};

struct Recommendation {
  enum class Outcome { found, none_meets_limits, one_setting, no_usable_round };

  Outcome outcome = Outcome::no_usable_round;
  RecommendOptions options;
  std::optional<Swept> swept;  ///< Known whenever there are settings.
  std::optional<std::string> kind_of_work;
  std::vector<SettingResult> settings;  ///< Lowest first.
  std::size_t best_index = 0;           ///< These two only when one was found.
  std::size_t least_energy_index = 0;   ///< Among those within the limits. Only a margin parts the two.
  std::string hold_options;             ///< Those that the best ran under, if wattlap held it.
  std::vector<Trial> left_out;
  std::vector<Warning> warnings;

  const SettingResult* best() const { return outcome == Outcome::found ? &settings[best_index] : nullptr; }
};

/// Fails only if the trials are not one sweep. Having no answer is an `outcome`.
Result<Recommendation> recommend_from_trials(std::vector<Trial> trials, const RecommendOptions& options,
                                             std::optional<Swept> swept = {});

/// Likewise. Without `swept`, the swept setting is the one that varies.
Result<Recommendation> recommend_from_rounds(const std::vector<RoundSummary>& rounds,
                                             const RecommendOptions& options,
                                             std::optional<Swept> swept = {});

/// A value equal to its limit passes, whichever way the last bit of either was rounded.
inline bool within_limit(double value, double limit) {
  return value <= limit * (1 + 1e-12);
}

}  // namespace wattlap
