#pragma once

#include <optional>

#include "device/card.hpp"
#include "report/report.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// What the round as a whole says about whether a card's sums may be published.
struct FigureRules {
  const RoundTally& round;
  double longest_gap_allowed_sec = 0;
  double throttle_threshold = 0;

  FigureRules(const RoundTally& tally, Duration interval, double threshold);

  /// Whether a series has values, and no gap, over the whole of a phase.
  bool covers(const Series& series, Phase phase = Phase::measured) const;

  bool covers(const Coverage& coverage, Phase phase = Phase::measured) const;

  /// The share of the measured samples in which the whole node stood at its own limit.
  Figure node_limited_fraction() const;

  /// Short windows that hold no sample may be nothing like the long ones that do.
  bool too_many_windows_unsampled() const;

  /// Whether edges are close enough for the energy counter to stand for `time_sec`.
  static bool counter_is_timely(const EdgeSlack& slack, double time_sec);
};

/// What comparing the energy counter with the power samples showed.
enum class EnergyCheck { agree, disagree, counter_not_believed };

struct CardFigures {
  CardReport report;
  EnergyCheck energy_check = EnergyCheck::agree;
};

CardFigures work_out_card(const Card& card, const CardTally& tally, const FigureRules& rules);

/// The idle time that slow reads take dilutes a share, so a throttled card can fall under the threshold.
bool straddles_threshold(const CardReport& card, double threshold);

/// `offset_sec` is when the recorder began, from the report's start.
std::optional<RegionReport> active_region_of(const CardTally& tally, const FigureRules& rules,
                                             double offset_sec);

/// One card's energy in one window, by the same method as its energy in the round where that can be.
Figure window_energy_j(const CardFigures& card, const CardWindow& sums, const WindowTally& window,
                       const FigureRules& rules);

}  // namespace wattlap
