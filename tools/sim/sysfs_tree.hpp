#pragma once

#include <filesystem>

#include "node.hpp"

namespace sim {

/// Writes the compute driver's list of nodes under `root`, which stands for /sys.
void write_kfd_topology(const std::filesystem::path& root, const Node& node);

}  // namespace sim
