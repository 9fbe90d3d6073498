#pragma once

#include "report/report.hpp"

namespace wattlap {

/// Adds one node's `health`, before the node joins `merged.nodes`. `numbers` gives its cards' new numbers.
/// The worst status stands, and a node that was not checked keeps the whole from passing.
void merge_health(const Report& node, const std::map<int, int>& numbers, Report& merged);

}  // namespace wattlap
