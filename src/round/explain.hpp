#pragma once

#include "report/report.hpp"
#include "round/assessment.hpp"
#include "round/summary.hpp"

namespace wattlap {

/// Adds the warnings to a report whose figures are filled in: why each null is null, and what a reader
/// should know before trusting the rest. One cause gives one warning, not one for each figure that it spoils.
void explain(const Assessment& assessment, const RoundContext& context, Report& report);

}  // namespace wattlap
