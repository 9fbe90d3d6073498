// An archive of rounds over time: where its figures stepped, and what changed there.
#pragma once

#include "analysis/change_points.hpp"
#include "analysis/round_summary.hpp"

namespace wattlap {

struct AttributeChange {
  std::string name;  ///< "driver", "cap", "tag commit" and so on.
  std::string before;
  std::string after;
};

struct TrendStep {
  ChangePoint at;     ///< Among its figure's rounds.
  double before = 0;  ///< The medians of the two levels.
  double after = 0;
  std::vector<AttributeChange> changes;
};

struct TrendFigure {
  std::string metric;
  std::vector<const RoundSummary*> rounds;  ///< Those that read it, oldest first.
  std::vector<double> values;
  double noise = 0;
  std::vector<TrendStep> steps;
};

/// The rounds of one job that ran again and again.
struct TrendSeries {
  std::string name;  ///< What tells it from the others. Empty if it is alone.
  std::vector<const RoundSummary*> rounds;
  std::vector<TrendFigure> figures;
};

/// It points into the summaries that it was made from.
struct ArchiveTrend {
  std::vector<TrendSeries> series;  ///< Those that are long enough to judge.
  std::vector<Warning> warnings;
};

ArchiveTrend find_trend(const std::vector<RoundSummary>& rounds);

}  // namespace wattlap
