#pragma once

#include <string>
#include <vector>

#include "analysis/comparison.hpp"

namespace wattlap {

/// Speed, energy and throttle share against the setting, and the frontier of energy against time.
std::vector<std::string> comparison_pictures(const Comparison& comparison);

}  // namespace wattlap
