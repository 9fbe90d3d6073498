#pragma once

#include <vector>

#include "analysis/recommendation.hpp"
#include "cli/command_spec.hpp"

namespace wattlap::cli {

Option max_latency_option(std::map<std::string, double>& limits_ms, const std::string& help);

/// --max-slowdown, --energy-margin and --max-latency.
std::vector<Option> recommend_options(RecommendOptions& options);

}  // namespace wattlap::cli
