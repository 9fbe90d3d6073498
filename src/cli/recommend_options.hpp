#pragma once

#include <vector>

#include "analysis/recommendation.hpp"
#include "cli/command_spec.hpp"

namespace wattlap::cli {

Option max_latency_option(std::map<std::string, double>& limits_ms, const std::string& help);

Option whole_rounds_option(bool& whole);

/// The objective and the limits.
std::vector<Option> recommend_options(RecommendOptions& options);

}  // namespace wattlap::cli
