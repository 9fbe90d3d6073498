#pragma once

#include <string>
#include <vector>

#include "node.hpp"

namespace sim {

/// Runs a command on the node, and ends as the command does. The node lives in a temporary folder,
/// whose amd-smi comes first on the command's PATH. `truth_path` may be empty.
int host_command(const Node& node, const std::vector<std::string>& command, const std::string& truth_path);

}  // namespace sim
