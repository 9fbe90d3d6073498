#pragma once

#include <functional>

#include "control/sweep_plan.hpp"
#include "launch/round_runner.hpp"

namespace wattlap {

struct SweepOutcome {
  std::vector<std::string> reports;   ///< Of this sweep and of the one that it resumed.
  std::vector<RoundSummary> not_run;  ///< So that the results name the settings that they lack.
  std::vector<std::string>
      failures;  ///< A sentence for each round that gave no usable figures, or a card not put back.
  std::optional<int> stopped_by;  ///< A signal.
};

/// Checks every setting against the cards as they are now. It needs no rights, and locks nothing.
Result<CardChoice> check_sweep(const SweepOptions& options, const SignalInbox& signals);

/// Runs the rounds that are not done, under one guardian. Fails only before the first command has run.
Result<SweepOutcome> run_sweep(const SweepOptions& options, const std::vector<PlannedRound>& rounds,
                               const SignalInbox& signals);

}  // namespace wattlap
