#pragma once

#include "device/readings.hpp"
#include "report/report.hpp"

namespace wattlap {

/// A report's `events` and `processes`, from the statuses that it is handed.
class StatusTally {
 public:
  void begin(Status status);
  void note_processes(const Status& status);
  void end(Status status);

  void add_to(Report& report) const;

 private:
  Status at_start_;
  std::optional<Status> at_end_;
  std::map<int, std::vector<ProcessReport>> processes_;
};

}  // namespace wattlap
