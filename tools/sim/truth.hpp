#pragma once

#include <string>

#include "node.hpp"

namespace sim {

/// What really happened, as JSON: over the load's measured windows, or over the whole run if it had none.
std::string truth_document(const Node& node);

/// Every card's settings in force, as JSON.
std::string settings_document(const Node& node);

}  // namespace sim
