// A vendor's load in place of ours.
#pragma once

#include "diag/load_link.hpp"

namespace wattlap::diag {

/// The card's devices as the vendor's mask names them, if that is known.
std::optional<std::string> mask_entry(const Card& card, const Inventory& inventory);

/// Runs it once, with only these entries in the mask.
Outcome run_stress_command(const Bench& bench, const std::vector<std::string>& entries);

}  // namespace wattlap::diag
