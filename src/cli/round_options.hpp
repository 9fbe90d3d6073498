#pragma once

#include "cli/card_options.hpp"
#include "cli/command_spec.hpp"
#include "launch/run_options.hpp"

// What `run` and `sweep` share.
namespace wattlap::cli {

std::vector<Option> round_options(RunOptions& round, bool& quiet, const DaemonSocket& socket);

/// For one round. A sweep has lists in its place.
Option param_option(RecordingOptions& round);

/// Those of them that a job of the daemon's has too: its label, tags, threshold and first phase.
std::vector<Option> recording_options(RecordingOptions& round);

/// Fails if the options and the command do not make a round together.
Result<void> set_command(RunOptions& options, const std::vector<std::string>& command);

}  // namespace wattlap::cli
