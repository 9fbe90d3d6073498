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
  double throttle_threshold = kDefaultThrottleThreshold;
  std::map<std::string, double> work;
  bool checkpoint = false;          ///< The round is still going on.
  bool work_outran_window = false;  ///< The benchmark says that it worked for far longer than was measured.
  bool cut_short = false;           ///< A signal or a failure ended it.

  /// An open window has energy and time, but has not reported its work.
  bool work_is_incomplete(const RoundTally& tally) const {
    return checkpoint || (cut_short && tally.ended_measuring);
  }
};

/// Fills in every measured field of `report`, and the warnings that explain each null.
void summarise(const RoundTally& tally, const RoundContext& context, Report& report);

}  // namespace wattlap
