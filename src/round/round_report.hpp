#pragma once

#include "device/source.hpp"
#include "round/status_tally.hpp"
#include "round/summary.hpp"

namespace wattlap {

/// Adds all that was recorded to a report that has its header. For a wrapped round and a job alike, a
/// checkpoint is the report of a round that was aborted just now.
void add_recorded(const RoundTally& tally, const StatusTally& status, const Source& source,
                  RoundContext context, Report& report);

}  // namespace wattlap
