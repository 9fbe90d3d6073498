#pragma once

#include "cpu/ledger.hpp"
#include "daemon/job_log.hpp"
#include "launch/mark.hpp"
#include "round/round_state.hpp"
#include "round/status_tally.hpp"
#include "round/summary.hpp"

namespace wattlap {

/// A round that the daemon records. It is handed the readings, and has no thread or file of its own.
class Job final : private Observer {
 public:
  Job(JobStart start, Scope scope);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// One of these comes first. With `waits`, the client is held until the boundary is complete.
  Ticket begin(bool waits);
  void resume(const JobLog& log, std::string_view source);

  Result<Ticket> mark(const Mark& mark, bool waits);
  Ticket end(std::optional<int> exit_code);

  void add_sample(const Result<void>& outcome, const Sample& sample);
  void add_edge(const EdgeRead& edge, Instant asked) {
    round_.sequencer().add_edge(edge, asked, Clock::now());
  }
  void add_cpu_reading(const CpuReading& reading, bool has_dram);
  void add_status(const Status& status, bool with_errors, Instant asked);

  bool needs_edge() const { return round_.sequencer().needs_edge(); }
  /// Whether it has a use for samples between the usual ones.
  bool has_young_window(const Sample& sample) const;
  /// The boundary's counters are in, and so are the error counts that go with it.
  bool complete(Ticket ticket) const;
  bool is_ending() const { return ended_.has_value(); }

  /// What has to be added to its file since the last call.
  std::string take_log() { return std::exchange(unlogged_, {}); }

  /// A checkpoint, until the end is complete.
  Report report(const Source& source, Duration interval) const;

  /// For a job that cannot go on: no figure, and why.
  static Report abandoned(const JobStart& start, Duration interval, const std::string& why);

  const JobStart& start() const { return start_; }
  const Scope& scope() const { return context_.scope; }
  std::optional<Phase> phase() const { return round_.phases().phase(); }

 private:
  void on_sample(const Sample& sample) override { cpu_.settle(sample.span.began); }
  void on_boundary(const Boundary& boundary) override;

  JobStart start_;
  RoundContext context_;
  RoundState round_;
  std::map<std::string, double> work_;  ///< Of all marks, to limit the kinds.
  Instant last_change_;
  StatusTally status_;
  CpuLedger cpu_;
  std::optional<bool> cpu_has_dram_;  ///< Empty without RAPL.
  std::string unlogged_;
  Ticket last_ticket_ = 0;
  std::size_t marks_ = 0;
  bool has_first_errors_ = false;
  bool has_last_errors_ = false;
  bool resumed_ = false;
  std::optional<Instant> ended_;
  std::optional<int> exit_code_;
};

}  // namespace wattlap
