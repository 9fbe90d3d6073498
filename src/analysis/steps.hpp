// One round that steps through loads gives a point for each named window.
#pragma once

#include "analysis/round_summary.hpp"

namespace wattlap {

/// Empty unless windows of several names count `kind`. Those of one name are added up.
decltype(RoundSummary::steps) steps_of(const Report& report, const std::string& kind);

/// The same rounds, with a summary for each step in place of a round that has steps. A name such as
/// "concurrency=8,isl=1024" gives those params, and any other gives the param "window".
std::vector<RoundSummary> split_into_steps(const std::vector<RoundSummary>& rounds);

}  // namespace wattlap
