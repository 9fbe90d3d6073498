#pragma once

#include "base/saved.hpp"
#include "device/readings.hpp"
#include "report/report.hpp"
#include "round/ownership.hpp"

namespace wattlap {

/// A report's `events` and `processes`, from the statuses that it is handed.
class StatusTally {
 public:
  void begin(Status status);
  void note_processes(const Status& status);
  void end(Status status);
  const std::optional<Status>& at_end() const { return at_end_; }

  /// Who holds a card inside a window says more than who did before or after.
  void set_measuring(bool measuring) { measuring_ = measuring; }
  Lineage& lineage() { return lineage_; }

  CardUsers holders() const;
  void add_to(Report& report) const;

  WATTLAP_SAVED(measuring_, in_windows_, outside_windows_, processes_)

 private:
  Lineage lineage_;
  bool measuring_ = false;
  CardUsers in_windows_;
  CardUsers outside_windows_;
  Status at_start_;
  std::optional<Status> at_end_;
  std::map<int, std::vector<ProcessReport>> processes_;
};

}  // namespace wattlap
