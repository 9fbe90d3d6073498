#pragma once

#include <sys/types.h>

#include <nlohmann/json_fwd.hpp>

#include "daemon/selector.hpp"
#include "report/report.hpp"
#include "round/observer.hpp"
#include "round/work_ledger.hpp"

// An open job's file: a line of JSON for its start, and one more for each thing that must outlast the daemon.
namespace wattlap {

/// What a client says of a job as it starts it.
struct JobSpec {
  std::string id;
  uid_t owner = 0;
  Selector cards;
  std::optional<std::string> label;
  std::map<std::string, std::string> tags;
  bool require_marks = false;
  double throttle_threshold = kDefaultThrottleThreshold;
  bool health = false;
};

void to_json(nlohmann::json& document, const JobSpec& spec);
void from_json(const nlohmann::json& document, JobSpec& spec);

struct JobStart {
  JobSpec spec;
  ClockReadings clocks;
  std::string source;
  std::map<int, std::string> addresses;  ///< Of its cards, to tell whether the numbers still mean them.
};

struct JobLog {
  JobStart start;
  std::vector<Boundary> boundaries;
  /// By window. A count that names none is for all of them.
  std::map<std::optional<WindowNumber>, std::map<std::string, double>> work;
  std::map<int, ErrorCounts> errors_at_start;
  std::size_t whole_bytes = 0;  ///< A last line that a crash cut short is left out.
};

std::string log_line(const JobStart& start);
std::string log_line(const Boundary& boundary);
std::string log_line(WindowNumber window, const std::map<std::string, double>& added_work);
std::string log_line(const std::map<int, ErrorCounts>& errors_at_start);

/// Fails as not_supported for a later format.
Result<JobLog> parse_job_log(std::string_view text, const std::string& path);

}  // namespace wattlap
