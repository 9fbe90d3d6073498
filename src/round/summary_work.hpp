#pragma once

#include "round/assessment.hpp"
#include "round/summary.hpp"

namespace wattlap {

/// Adds the work, the latencies and the figures for each unit, to the round and to its listed windows, with
/// the warnings for those that are null.
void add_work(const Assessment& assessment, const RoundContext& context, Report& report);

}  // namespace wattlap
