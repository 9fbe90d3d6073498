// The warnings about one card.
#pragma once

#include "report/report.hpp"
#include "round/assessment.hpp"

namespace wattlap {

/// Power, clocks, energy, and whether the card served.
void explain_sampled_figures(const CardAssessment& card, const Assessment& assessment, Report& report);

/// Throttle shares and the cap.
void explain_edge_figures(const CardAssessment& card, const Assessment& assessment, Report& report);

}  // namespace wattlap
