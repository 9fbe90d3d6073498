#pragma once

#include "cli/command_spec.hpp"

namespace wattlap::cli {

constexpr const char* kEverydayGroup = "Everyday commands";
constexpr const char* kResultsGroup = "More on results";
constexpr const char* kSettingsGroup = "Finding and holding a setting";
constexpr const char* kNodeGroup = "Looking at this node";

CommandSpec run_command();
CommandSpec mark_command();
CommandSpec compare_command();
CommandSpec check_command();
CommandSpec show_command();
CommandSpec merge_command();
CommandSpec recommend_command();
CommandSpec sweep_command();
CommandSpec restore_command();
CommandSpec doctor_command();
CommandSpec watch_command();

}  // namespace wattlap::cli
