#pragma once

#include <optional>
#include <string>

#include "base/process.hpp"
#include "launch/round_part.hpp"
#include "launch/run_options.hpp"
#include "launch/signals.hpp"
#include "report/report.hpp"

namespace wattlap {

struct RoundOutcome {
  Report report;
  ExitStatus exit;  ///< How wattlap itself should end.
  bool recorded_by_another_task = false;
  std::optional<std::string> saved_to;   ///< Empty if the report had to go to stderr.
  std::optional<std::string> not_begun;  ///< Why the command never ran, if it did not.
};

/// Records one round and writes its report. Fails only before the command starts, and then
/// leaves any earlier report alone; after that, whatever goes wrong goes into the report.
Result<RoundOutcome> run_round(const RunOptions& options, const SignalInbox& signals,
                               const RoundParts& parts);

}  // namespace wattlap
