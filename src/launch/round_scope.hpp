#pragma once

#include <vector>

#include "device/selection.hpp"
#include "launch/run_options.hpp"

namespace wattlap {

/// The cards of a round: those named, or those that the masks of any of its tasks leave.
Result<Scope> scope_of_round(const CardOptions& options, const Inventory& inventory,
                             const std::vector<Environment>& other_tasks = {});

}  // namespace wattlap
