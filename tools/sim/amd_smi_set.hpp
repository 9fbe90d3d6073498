#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared_node.hpp"

namespace sim {

/// Carries out `amd-smi set` or `reset`. Returns what it prints, or nothing if it needed rights that it
/// lacks. A refusal is only a sentence in that document. Throws SmiError for a bad command line.
std::optional<std::string> change_cards(SharedNode& shared, bool resetting, std::vector<std::string> words);

}  // namespace sim
