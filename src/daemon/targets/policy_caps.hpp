// Caps that policies hold down for a while. They lie over a card's target, or over what it had.
#pragma once

#include "daemon/targets/enforcer.hpp"

namespace wattlap {

/// Saves these, by policy, as the caps that the card is held down to. It writes no card.
Result<void> set_policy_caps(TargetEnforcer& cards, const CardRef& card,
                             const std::map<std::string, double>& caps_w);

/// A policy only ever lowers a cap, so one that somebody else has lowered further becomes the card's own.
void adopt_lower_caps(TargetEnforcer& cards);

/// Drops the targets that only policies needed, once the cards are back at their own caps.
void drop_released_policy_caps(TargetEnforcer& cards);

}  // namespace wattlap
