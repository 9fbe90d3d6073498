#pragma once

#include "base/output_file.hpp"
#include "launch/signals.hpp"

namespace wattlap {

struct CalibrationOptions {
  std::vector<std::string> predictors;  ///< Else the default four, or what this machine has of them.
  std::optional<std::string> meter_command;
  std::string sysfs_root = "/sys";
  Duration step_time = std::chrono::seconds(3);
  Duration settle_time = std::chrono::seconds(1);
  bool own_threads = false;
};

/// Runs the micro-benchmarks, and rewrites the table after each, so that nothing is lost however it ends.
/// Returns early at a signal to stop. The cause is kNoAnswer if power or a counter cannot be read.
Result<void> calibrate(const CalibrationOptions& options, const OutputFile& table_file,
                       const SignalInbox& signals);

}  // namespace wattlap
