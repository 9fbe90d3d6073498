#pragma once

#include "control/sweep_plan.hpp"

// sweep.json: what all the rounds in a folder have in common, so that no other experiment is mixed in.
namespace wattlap {

Result<void> record_experiment(const SweepOptions& options);

/// Fails, with what differs, if the folder has the reports of another.
Result<void> check_same_experiment(const SweepOptions& options);

}  // namespace wattlap
