#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/command_spec.hpp"

namespace wattlap::cli {

/// Each option's values, as they would be typed, by the option's key.
using ConfigValues = std::map<std::string, std::vector<std::string>>;

/// Reads a TOML file for one command. Keys at the top serve every command that has such an option;
/// those under `[run]` serve only `run`, and come first. A key that no command knows is an error.
Result<ConfigValues> read_config(const std::string& path, const CommandSpec& command,
                                 const std::vector<CommandSpec>& commands);

std::vector<std::string> preset_names();

/// A preset is such a file too, or the name of one that is built in.
Result<ConfigValues> read_preset(const std::string& name, const CommandSpec& command,
                                 const std::vector<CommandSpec>& commands);

}  // namespace wattlap::cli
