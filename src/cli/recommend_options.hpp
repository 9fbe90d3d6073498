#pragma once

#include <vector>

#include "analysis/recommendation.hpp"
#include "cli/command_spec.hpp"

namespace wattlap::cli {

/// --max-slowdown, --energy-margin and --max-latency.
std::vector<Option> recommend_options(RecommendOptions& options);

}  // namespace wattlap::cli
