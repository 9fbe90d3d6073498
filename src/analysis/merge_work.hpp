#pragma once

#include "analysis/merge.hpp"

namespace wattlap {

/// Adds up the nodes' work, for the round and for each window. With `whole`, also gives the figures for each
/// unit. Call it once the merged energy and time are in.
void merge_work(const std::vector<NodeInput>& inputs, bool whole, Report& merged);

}  // namespace wattlap
