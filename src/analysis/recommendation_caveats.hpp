#pragma once

#include <vector>

#include "analysis/recommendation.hpp"

namespace wattlap {

/// Warns of what makes the answer less sure than it looks. There must be at least one setting.
void add_caveats(Recommendation& recommendation, const std::vector<Trial>& usable);

}  // namespace wattlap
