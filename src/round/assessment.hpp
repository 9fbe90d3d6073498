#pragma once

#include <vector>

#include "device/selection.hpp"
#include "round/card_figures.hpp"
#include "round/serving.hpp"

namespace wattlap {

/// One card in scope, judged.
struct CardAssessment {
  int gpu = 0;
  const CardTally* tally = nullptr;
  CardFigures figures;
  Role role = Role::undecided;

  /// In the report's `serving_gpus`.
  bool counts() const { return is_serving(role) && figures.report.avg_power_w; }
  /// In the report's `unread_gpus`.
  bool unread() const { return role != Role::idle && !counts(); }
};

/// A round's cards, judged: what both the totals and the warnings are drawn from.
struct Assessment {
  FigureRules rules;
  std::vector<CardAssessment> cards;
  std::vector<int> busy_outside_scope;
  /// More cards worked than an unmapped mask leaves, so some are another job's, and none can be ruled in.
  bool owners_unknown = false;
};

Assessment assess(const Scope& scope, const FigureRules& rules);

}  // namespace wattlap
