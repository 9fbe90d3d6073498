#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/frontier.hpp"
#include "analysis/grouping.hpp"
#include "analysis/round_summary.hpp"
#include "analysis/statistics.hpp"
#include "base/result.hpp"

namespace wattlap {

struct SlowestCard {
  int gpu = 0;
  double sclk_mean_mhz = 0;
};

struct Group {
  Repeats repeats;
  std::optional<std::string> limiter;
  Figure least_throttle;               ///< The mean, over rounds, of the lowest card's share.
  std::optional<SlowestCard> slowest;  ///< Nothing for one card, or for cards that all ran alike.
  std::map<std::string, Estimate> metrics;
  std::map<std::string, Change> vs_baseline;  ///< Empty for the baseline.

  const std::string& name() const { return repeats.name; }
  const Estimate* metric(const std::string& metric_name) const;
  const Change* change(const std::string& metric_name) const;
};

/// It points into the summaries that it was made from.
struct Comparison {
  std::vector<Group> groups;  ///< In order of cap, then of clock limit.
  std::size_t baseline = 0;
  std::optional<std::string> kind_of_work;  ///< The one that tables and sentences speak of.
  Frontier frontier;
  std::vector<const RoundSummary*> left_out;
  std::vector<Warning> warnings;
};

struct CompareOptions {
  GroupBy group_by;
  std::optional<std::string> baseline;  ///< A group's name, label or cap.
  bool whole_rounds = false;            ///< On the frontier, in place of a round's named windows.
};

/// Fails only for a baseline or a tag that fits no group. With no usable round there are no groups.
Result<Comparison> compare_rounds(const std::vector<RoundSummary>& rounds, const CompareOptions& options);

/// One set of repeats, summed up.
Group summarise_repeats(Repeats repeats);

}  // namespace wattlap
