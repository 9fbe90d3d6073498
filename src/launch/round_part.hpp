#pragma once

#include "launch/run_options.hpp"
#include "report/report.hpp"

namespace wattlap {

/// An optional part of a round, such as a setting that is held for it. All calls come from the main thread.
class RoundPart {
 public:
  virtual ~RoundPart() = default;

  /// Before any counter is read. A failure refuses the round.
  virtual Result<void> prepare(RunOptions& options) = 0;

  /// Just before the command starts.
  virtual void begin() {}

  /// Once the last counters are read, or the round has been given up.
  virtual void end() {}

  /// For each checkpoint, and for the final report.
  virtual void add_to(Report& report) const = 0;
};

using RoundParts = std::vector<RoundPart*>;

}  // namespace wattlap
