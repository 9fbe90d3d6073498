#pragma once

#include "cli/command_spec.hpp"
#include "launch/run_options.hpp"

// What `run` and `sweep` share.
namespace wattlap::cli {

std::vector<Option> round_options(RunOptions& round, bool& quiet);

/// Fails if the options and the command do not make a round together.
Result<void> set_command(RunOptions& options, const std::vector<std::string>& command);

}  // namespace wattlap::cli
