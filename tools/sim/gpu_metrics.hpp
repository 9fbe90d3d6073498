#pragma once

#include <string>

#include "node.hpp"

namespace sim {

/// The bytes of a device's gpu_metrics, in the node's version of the table.
std::string gpu_metrics_table(const Node& node, const Device& device);

}  // namespace sim
