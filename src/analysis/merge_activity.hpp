#pragma once

#include "report/report.hpp"

namespace wattlap {

/// Adds a node's traced cards under their new `numbers`. Call it after the node's serving cards are added.
void merge_activity(const Report& node, const std::map<int, int>& numbers, Report& merged);

}  // namespace wattlap
