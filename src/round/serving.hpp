#pragma once

#include "round/card_figures.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// Whether a card did the round's work.
enum class Role {
  idle,
  serving,
  serving_by_vram_alone,  ///< It holds memory and never worked.
  anothers,               ///< It would serve, but only a stranger holds it.
  unclaimed,              ///< Likewise, but whose it is cannot be told.
  undecided,              ///< The readings that could rule it out are missing.
};

Role role_of(const CardTally& card, bool named, const FigureRules& rules);

constexpr bool is_serving(Role role) {
  return role == Role::serving || role == Role::serving_by_vram_alone;
}

/// Busy for a tenth of the measured phase or more.
bool was_busy(const CardTally& card);

/// Its activity was read, and never showed work.
bool never_worked(const CardTally& card);

}  // namespace wattlap
