#pragma once

#include "diag/finding.hpp"
#include "diag/options.hpp"

namespace wattlap::diag {

/// Runs every test up to the options' level, with progress on stderr. Fails only for bad options.
/// Once `cancel` is raised the loads are killed, and the result means nothing.
Result<Diagnosis> diagnose(const Options& options, const PollFlag& cancel);

}  // namespace wattlap::diag
