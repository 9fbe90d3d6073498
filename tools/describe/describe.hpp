#pragma once

#include "cli/command_spec.hpp"

namespace wattlap::cli {

using Commands = std::vector<CommandSpec>;

/// With those that the parser adds to every command.
std::vector<Option> every_option_of(const CommandSpec& command);

/// "job start" and so on for "job"; the top-level commands for "".
std::vector<const CommandSpec*> members_of(const std::string& family, const Commands& commands);

std::string overview_page(const Commands& commands);
std::string command_page(const CommandSpec& command, const Commands& commands);

std::string bash_completion(const Commands& commands);
std::string zsh_completion(const Commands& commands);

}  // namespace wattlap::cli
