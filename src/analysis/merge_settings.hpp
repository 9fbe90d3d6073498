#pragma once

#include "report/report.hpp"

namespace wattlap {

/// Adds one node's `applied` and `governor`, before the node joins `merged.nodes`. `numbers` gives its
/// cards' new numbers. What the nodes did not all do alike is left out, with a warning.
void merge_settings(const Report& node, const std::map<int, int>& numbers, Report& merged);

}  // namespace wattlap
