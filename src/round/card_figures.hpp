#pragma once

#include <optional>

#include "device/card.hpp"
#include "report/report.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// What the round as a whole says about whether a card's sums may be published.
struct FigureRules {
  const RoundTally& round;
  WindowTally all;  ///< The sum of its windows.
  double longest_gap_allowed_sec = 0;
  double throttle_threshold = 0;

  FigureRules(const RoundTally& tally, Duration interval, double threshold);

  /// Whether a series has values, and no gap, over the whole of a phase.
  bool covers(const Series& series, Phase phase = Phase::measured) const;

  bool covers(const Coverage& coverage, Phase phase = Phase::measured) const;
  bool covers_outside_outages(const Coverage& coverage, Phase phase) const;

  /// The share of the measured phase in which the whole node stood at its own limit.
  Figure node_limited_fraction() const;

  /// Short windows that hold no sample may be nothing like the long ones that do.
  bool too_many_windows_unsampled() const;
};

/// The value, if its bounds pin it down to within `share` of the truth.
Figure pinned(const std::optional<Bounded>& estimate, double share, int decimals);

/// A card's energy, mean power, mean clock, shares and limiter over some windows. The rest is left empty.
CardReport figures_over(const WindowTally& windows, int gpu, const CardTally& tally,
                        const FigureRules& rules);

/// All of its figures, over the whole round.
CardReport work_out_card(const Card& card, const CardTally& tally, const FigureRules& rules);

/// Whether its power share is at the threshold: the share itself, or where that is null, its lower bound.
bool is_power_throttled(const CardReport& card, double threshold);

/// Whether the bounds leave open if it was.
bool straddles_threshold(const CardReport& card, double threshold);

/// `offset_sec` is when the recorder began, from the report's start.
std::optional<RegionReport> active_region_of(const CardTally& tally, const FigureRules& rules,
                                             double offset_sec);

}  // namespace wattlap
