#pragma once

#include "daemon/targets/budget.hpp"
#include "daemon/targets/enforcer.hpp"

namespace wattlap {

/// After the cards are read: keeps those of a budget at their shares, and moves watts to where they are
/// needed.
void share_budget(TargetEnforcer& cards, const Budget& budget, const std::map<int, CardLoad>& loads);

}  // namespace wattlap
