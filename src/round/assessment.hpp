#pragma once

#include <vector>

#include "device/selection.hpp"
#include "round/card_figures.hpp"
#include "round/ownership.hpp"
#include "round/serving.hpp"

namespace wattlap {

/// One card in scope, judged.
struct CardAssessment {
  int gpu = 0;
  const CardTally* tally = nullptr;
  CardReport figures;
  Role role = Role::undecided;
  bool has_power = false;  ///< It was read throughout, even if that does not pin its mean down.

  /// In the report's `serving_gpus`.
  bool counts() const { return is_serving(role) && has_power; }
  bool is_ruled_out() const { return role == Role::idle || role == Role::anothers; }
  /// In the report's `unread_gpus`.
  bool unread() const { return !is_ruled_out() && !counts(); }
};

/// A round's cards, judged: what both the totals and the warnings are drawn from.
struct Assessment {
  FigureRules rules;
  std::vector<CardAssessment> cards;
  std::vector<int> busy_outside_scope;
  /// Why no card that worked can be ruled in, if that is so.
  std::optional<std::string> why_owners_unknown;
  std::vector<int> shared;    ///< Serving cards that a stranger holds too.
  bool several_jobs = false;  ///< The serving cards worked for separate jobs, of which none is the command's.

  /// Where the samples were lost no card's power is read, yet the counters of one that served are whole.
  bool adds_to_totals(const CardAssessment& card) const {
    return card.counts() || (is_serving(card.role) && rules.round.samples_lost(Phase::measured));
  }

  /// Combines one figure of every serving card. Unread if there is none, or if any card or part is.
  template <typename Read, typename Combine>
  Figure over_serving(Read read, Combine combine) const {
    Figure result;
    for (const CardAssessment& card : cards) {
      if (card.is_ruled_out()) continue;
      const Figure part = adds_to_totals(card) ? read(card) : std::nullopt;
      if (!part) return std::nullopt;
      result = result ? combine(*result, *part) : *part;
    }
    return result;
  }

  template <typename Read>
  Figure sum_over_serving(Read read) const {
    return over_serving(read, [](double a, double b) { return a + b; });
  }

  template <typename Read>
  Figure max_over_serving(Read read) const {
    return over_serving(read, [](double a, double b) { return std::max(a, b); });
  }
};

Assessment assess(const Scope& scope, const CardUsers& holders, FigureRules given);

}  // namespace wattlap
