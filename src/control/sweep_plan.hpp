#pragma once

#include "analysis/recommendation.hpp"
#include "control/held_settings.hpp"

namespace wattlap {

constexpr std::size_t kMostSettings = 1000;

/// "700,1000", "700:1400:100", or a mixture. Each figure may end in `unit`. Repeats are dropped.
Result<std::vector<double>> parse_setting_list(std::string_view text, std::string_view unit);

struct SweepOptions {
  RunOptions round;
  ControlOptions control;  ///< Its request has what is held in every round.
  Swept swept = Swept::power_cap;
  std::vector<double> values;
  std::size_t repeats = 1;
  Duration settle{};
  std::string folder;
  bool resume = false;
  RoundParts other_parts;  ///< Of each round, beside its settings.

  Request request_for(double value) const;
};

struct PlannedRound {
  double value = 0;
  std::size_t repeat = 1;
  std::string title;  ///< "700 W, repeat 2".
  RunOptions options;
  bool done = false;  ///< By an earlier sweep, which this one resumes.

  std::string report_path() const;
};

/// The rounds in order. Each repeat goes through every setting, the other way round than the last,
/// so that a steady drift falls on all alike.
///
/// Fails rather than replace a report, or resume a sweep of something else.
Result<std::vector<PlannedRound>> plan_sweep(const SweepOptions& options);

}  // namespace wattlap
