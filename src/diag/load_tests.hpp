// Levels 2 and 3: the tests that load the cards.
#pragma once

#include "diag/placement.hpp"

namespace wattlap::diag {

Findings test_under_load(const Bench& bench, const std::vector<Placement>& places);

}  // namespace wattlap::diag
