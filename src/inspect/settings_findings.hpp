#pragma once

#include "inspect/examination.hpp"

// What `wattlap doctor` finds out about settings. Nothing here changes or locks a card.
namespace wattlap {

void add_ranges(const SourceOptions& options, SourceFindings& source);

void look_for_journals(const std::string& state_dir, std::vector<Problem>& problems);

}  // namespace wattlap
