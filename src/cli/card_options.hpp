#pragma once

#include <optional>
#include <vector>

#include "cli/command_spec.hpp"
#include "device/selection.hpp"
#include "device/source.hpp"

namespace wattlap::cli {

/// The options of every command that reads cards.
std::vector<Option> card_options(SourceOptions& source, std::optional<CardList>& gpus);

/// Those of them that say how the cards are reached.
std::vector<Option> source_options(SourceOptions& source);

Option state_dir_option(std::string& folder);

}  // namespace wattlap::cli
