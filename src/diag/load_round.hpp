#pragma once

#include <functional>

#include "diag/options.hpp"
#include "report/report.hpp"

namespace wattlap::diag {

/// Records each load as a round of its own.
class LoadRounds {
 public:
  explicit LoadRounds(const Bench& bench) : bench_(bench) {}

  Report record(const std::function<void()>& load);

 private:
  const Bench& bench_;
  /// Each round's error counts start where the last one's ended, so that none falls between two.
  std::optional<Status> errors_;
};

}  // namespace wattlap::diag
