#pragma once

#include <optional>
#include <vector>

#include "cli/command_spec.hpp"
#include "device/selection.hpp"
#include "device/source.hpp"

namespace wattlap::cli {

/// The options of every command that reads cards.
std::vector<Option> card_options(SourceOptions& source, std::optional<CardList>& gpus);

}  // namespace wattlap::cli
