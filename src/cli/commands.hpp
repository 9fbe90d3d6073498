#pragma once

#include "cli/command_spec.hpp"

namespace wattlap::cli {

constexpr const char* kEverydayGroup = "Everyday commands";
constexpr const char* kResultsGroup = "More on results";

CommandSpec run_command();
CommandSpec mark_command();
CommandSpec compare_command();
CommandSpec check_command();
CommandSpec show_command();

}  // namespace wattlap::cli
