// The gate's limits on a change against a baseline.
#pragma once

#include "analysis/gate.hpp"

namespace wattlap {

std::vector<Check> check_against_baseline(const std::vector<RoundSummary>& rounds, const Limits& limits,
                                          const std::vector<RoundSummary>& baseline,
                                          std::vector<Warning>& warnings);

/// Judges a rise in a cost, given as positive values. It fails if it is past the limit and beyond the noise,
/// and passes if it is within the limit and the noise could not hide one of twice the limit. `what` opens the
/// message.
Check judge_rise(const std::vector<double>& costs, const std::vector<double>& baseline, double limit,
                 const std::string& what);

}  // namespace wattlap
