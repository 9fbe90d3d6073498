#pragma once

#include "base/worker.hpp"
#include "control/governor_plan.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Steers the cards' clocks by their activity, on a thread of its own, from their first requests on.
class Governor {
 public:
  /// `reader_needs` tells a user why a card may give no activity.
  Governor(GovernorPlan plan, std::unique_ptr<ActivityReader> reader, std::string_view reader_needs,
           GuardianSupervisor& guardian);
  ~Governor() { stop(); }

  void start();

  /// Nothing is steered after this returns.
  void stop();

  void add_to(Report& report) const;

 private:
  struct Loop;

  GuardianSupervisor& guardian_;
  std::string_view reader_needs_;
  std::shared_ptr<Loop> loop_;
  std::optional<Worker> ticker_;
};

}  // namespace wattlap
