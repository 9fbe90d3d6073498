#pragma once

#include <string>
#include <vector>

#include "cli/command_spec.hpp"

namespace wattlap::cli {

/// Reads the arguments after the program's name, runs the command that they name, and returns the
/// exit status. For each option a flag beats the environment, which beats the configuration file.
int dispatch(const std::vector<CommandSpec>& commands, std::vector<std::string> arguments);

}  // namespace wattlap::cli
