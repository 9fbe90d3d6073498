// Whether rounds are alike enough for a difference between them to mean what it seems to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/grouping.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Warns where rounds differ in card model, card count, source or amount of work.
void warn_of_unlike_rounds(const std::vector<const Repeats*>& groups, std::vector<Warning>& warnings);

/// "different caps (700 W and 1400 W)", if rounds that are taken as repeats did.
std::optional<std::string> mixed_settings(const std::vector<const RoundSummary*>& rounds);

Warning left_out_warning(const RoundSummary& round);

}  // namespace wattlap
