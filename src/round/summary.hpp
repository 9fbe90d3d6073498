#pragma once

#include <map>
#include <string>

#include "device/selection.hpp"
#include "report/report.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// What the sums alone do not tell about a round.
struct RoundContext {
  Scope scope;
  Instant started;  ///< The moment of `started_unix`.
  Duration interval{};
  double throttle_threshold = 0.10;
  std::map<std::string, double> work;
  bool checkpoint = false;  ///< The round is still going on.
};

/// Fills in every measured field of `report`, and the warnings that explain each null.
void summarise(const RoundTally& tally, const RoundContext& context, Report& report);

}  // namespace wattlap
