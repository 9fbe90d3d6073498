// The warnings about one card.
#pragma once

#include "report/report.hpp"
#include "round/assessment.hpp"

namespace wattlap {

/// Whether the card served.
void explain_role(const CardAssessment& card, const Assessment& assessment, Report& report);

/// Power, clocks and energy.
void explain_sampled_figures(const CardAssessment& card, const FigureRules& rules, Report& report);

/// Throttle shares and the cap.
void explain_edge_figures(const CardAssessment& card, const FigureRules& rules, Report& report);

}  // namespace wattlap
