#pragma once

#include "analysis/search.hpp"
#include "control/held_settings.hpp"
#include "control/hooks.hpp"
#include "control/sweep_axes.hpp"

namespace wattlap {

struct SweepOptions {
  RunOptions round;
  ControlOptions control;  ///< Its request has what is held in every round.
  // The axes, from the one that changes least often.
  std::vector<ParamAxis> params;
  std::vector<double> clocks_mhz;
  std::vector<double> caps_w;
  Hooks hooks;
  RecommendOptions goal;
  bool search = false;
  std::size_t repeats = 1;
  Duration settle{};
  std::string folder;
  bool resume = false;
  RoundParts other_parts;  ///< Of each round, beside its settings.

  Request request_for(const OperatingPoint& point) const;
  bool changes_cards() const { return control.changes_cards() || !caps_w.empty() || !clocks_mhz.empty(); }
  SearchGrid grid() const;
  /// By its number in the grid.
  OperatingPoint point(std::size_t number) const;
  /// The recommendation from these rounds.
  Result<Recommendation> recommend(const std::vector<RoundSummary>& rounds) const;
};

/// Puts first the params that the setup names, so that it runs seldom; and for a search, puts the values in
/// order.
Result<void> arrange_axes(SweepOptions& options);

struct PlannedRound {
  std::size_t point_number = 0;
  OperatingPoint point;
  std::string name;   ///< "700W.concurrency-8.2".
  std::string title;  ///< "700 W, concurrency=8, repeat 2".
  std::string report_path;
  bool done = false;  ///< By an earlier sweep, which this one resumes.
};

/// The rounds in order; for a search, all that it may choose from. Each repeat goes through every point, the
/// other way round than the last, so that a steady drift falls on all alike.
///
/// Fails rather than replace a report, or resume a sweep of something else.
Result<std::vector<PlannedRound>> plan_sweep(const SweepOptions& options);

/// With the round's params filled in.
Result<RunOptions> options_for(const SweepOptions& sweep, const PlannedRound& round);
Result<Hooks> hooks_for(const SweepOptions& sweep, const PlannedRound& round);

}  // namespace wattlap
