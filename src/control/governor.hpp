#pragma once

#include "base/ticker.hpp"
#include "control/governor_plan.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Steers the cards' clocks by their activity, on a thread of its own, from their first requests on.
class Governor {
 public:
  Governor(GovernorPlan plan, std::unique_ptr<ActivityReader> reader, Hold& hold);
  ~Governor() { stop(); }

  void start();

  /// Nothing is steered after this returns.
  void stop();

  void add_to(Report& report) const;

 private:
  struct Loop;

  Hold& hold_;
  std::shared_ptr<Loop> loop_;
  std::optional<Ticker> ticker_;
};

}  // namespace wattlap
