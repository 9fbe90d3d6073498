#pragma once

#include <optional>
#include <vector>

#include "device/selection.hpp"
#include "report/report.hpp"
#include "round/ownership.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// What the sums alone do not tell about a round.
struct RoundContext {
  Scope scope;
  Instant started;  ///< The moment of `started_unix`.
  Duration interval{};
  double throttle_threshold = kDefaultThrottleThreshold;
  CardUsers holders;
  /// Why the counts of work do not go with the windows' time and energy. They follow "..., because".
  std::vector<Warning> work_caveats;
  bool checkpoint = false;  ///< The round is still going on.
  bool cut_short = false;   ///< A signal or a failure ended it.

  /// An open window has energy and time, but has not reported its work.
  bool last_window_lacks_work(const RoundTally& tally) const {
    return checkpoint || (cut_short && tally.ended_measuring);
  }
};

/// Fills in every measured field of `report`, and the warnings that explain each null.
void summarise(const RoundTally& tally, const RoundContext& context, Report& report);

}  // namespace wattlap
