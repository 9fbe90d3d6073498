#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "report/report.hpp"

namespace wattlap {

struct NodeInput {
  std::string path;
  Report report;
};

/// One report for a round that ran on several nodes. Its cards are numbered from 0 across the nodes,
/// in the order of their names. Fails for a node that comes twice, or for more nodes than expected.
Result<Report> merge_nodes(std::vector<NodeInput> inputs, std::optional<std::size_t> expected_nodes);

}  // namespace wattlap
