#pragma once

#include "cli/command_spec.hpp"

namespace wattlap::cli {

constexpr const char* kEverydayGroup = "Everyday commands";

CommandSpec run_command();
CommandSpec mark_command();

}  // namespace wattlap::cli
