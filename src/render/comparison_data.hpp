// A comparison for programs: every metric, in full.
#pragma once

#include <string>

#include "analysis/comparison.hpp"
#include "render/table.hpp"

namespace wattlap {

std::string comparison_json(const Comparison& comparison);

/// A row for each group.
Table comparison_data_table(const Comparison& comparison);

}  // namespace wattlap
