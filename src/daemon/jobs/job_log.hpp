#pragma once

#include <sys/types.h>

#include <deque>
#include <nlohmann/json_fwd.hpp>

#include "daemon/selector.hpp"
#include "launch/run_options.hpp"
#include "report/report.hpp"
#include "round/round_state.hpp"
#include "round/status_tally.hpp"

// An open job's file has a line of JSON for its start, then maybe all that it had gathered by some time, and
// then a line for each event since.
namespace wattlap {

/// What a client says of a job as it starts it.
struct JobSpec {
  std::string id;
  uid_t owner = 0;
  Selector cards;
  RecordingOptions recording;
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

/// Something that a job's round is told, other than a sample. Told again in order, they rebuild its state.
struct JobEvent {
  enum class Kind { begin, mark, edge, gave_up_waiting, late_mark };

  Kind kind = Kind::begin;
  Instant at;
  bool held = false;  ///< The client was made to wait for the counters.
  std::optional<Mark> mark;
  std::int64_t sent_ns = 0;
  bool can_leave_marks = true;
  std::optional<EdgeRead> edge;
  Instant asked;

  WATTLAP_SAVED(kind, at, held, mark, sent_ns, can_leave_marks, edge, asked)
};

/// Who has marked a job lately.
struct MarkSenders {
  std::deque<std::int64_t> sent_ns;  ///< To know a mark that comes twice.
  bool all_can_leave_marks = true;   ///< Otherwise marks may have been lost while no daemon listened.

  WATTLAP_SAVED(sent_ns, all_can_leave_marks)
};

/// All that a job has gathered up to a time.
struct JobProgress {
  Instant at;
  RoundState::Progress round;
  StatusTally status;
  MarkSenders senders;

  WATTLAP_SAVED(at, round, status, senders)
};

struct JobLog {
  JobStart start;
  std::map<int, ErrorCounts> errors_at_start;
  std::optional<JobProgress> progress;
  std::vector<JobEvent> events;

  // Format 1 had these in place of the last two. A count that names no window is for all of them.
  std::vector<Boundary> boundaries;
  std::map<std::optional<WindowNumber>, std::map<std::string, double>> work;
};

std::string log_line(const JobStart& start);
std::string log_line(const std::map<int, ErrorCounts>& errors_at_start);
std::string log_line(const JobEvent& event);

/// A whole file, with no event.
std::string log_text(const JobLog& log);

/// A last line that a crash cut short is left out. Fails as not_supported for a later format.
Result<JobLog> parse_job_log(std::string_view text);

}  // namespace wattlap
