#pragma once

#include "daemon/access.hpp"
#include "daemon/feed.hpp"
#include "daemon/health_watch.hpp"
#include "daemon/job.hpp"
#include "daemon/job_shelf.hpp"
#include "daemon/protocol.hpp"

namespace wattlap {

/// The open jobs, and who may do what to them. A call that succeeds answers later, once the counters
/// are read and the disk has them.
class JobBook {
 public:
  JobBook(const DaemonCards& cards, const Source& source, const Duration& interval, Feed& feed,
          JobShelf& shelf, HealthWatch& health, const std::string& sysfs_root)
      : cards_(cards),
        source_(source),
        interval_(interval),
        feed_(feed),
        shelf_(shelf),
        health_(health),
        cpu_(std::nullopt, sysfs_root, {}) {}

  /// Takes up the jobs that an earlier daemon left open.
  Result<void> load();

  Result<void> start(const JobSpec& spec, bool replace, const Caller& caller, const Answer& answer);
  Result<void> mark(const std::string& id, const Mark& mark, const Caller& caller, const Answer& answer);
  Result<void> stop(const std::string& id, std::optional<int> exit_code, const Caller& caller,
                    const Answer& answer);
  Result<void> remove(const std::string& id, const Caller& caller, const Answer& answer);
  Result<std::string> report_text(const std::string& id) const;

  std::vector<JobSummary> list_open() const;

  /// A stop that came while no daemon listened would otherwise leave its job open for good.
  void end_those_older_than(Duration age);

  void on_sample(const Result<void>& outcome, const Sample& sample, bool extra);
  void on_edge(const EdgeRead& edge, Instant asked);
  void on_status(const Status& status, bool with_errors, Instant asked);

 private:
  struct Waiter {
    Ticket ticket = 0;
    Answer answer;
  };

  struct Open {
    Open(JobShelf::Serial number, JobStart start, Scope scope)
        : serial(number), job(std::move(start), std::move(scope)) {}

    JobShelf::Serial serial;
    Job job;
    std::vector<Waiter> waiters;
    std::optional<Ticket> last;  ///< Once it is ending.
    std::vector<Answer> stoppers;
    bool expired = false;
    std::optional<Observation> health_at_start;  ///< It does not outlast the daemon.
  };

  Result<void> resume(JobShelf::Serial serial, const std::string& file);
  Result<void> check_owner(const std::string& id, const Caller& caller) const;
  Result<void> check_room(const Caller& caller) const;
  void wait_for(Open& open, Ticket ticket, const Answer& answer);
  Report report_of(const Open& open) const;
  bool settle(Open& open);
  void settle_all();
  /// With each sample, and at each edge of a window.
  void read_cpu();

  const DaemonCards& cards_;
  const Source& source_;
  const Duration& interval_;
  Feed& feed_;
  JobShelf& shelf_;
  HealthWatch& health_;
  CpuSensor cpu_;
  std::map<std::string, Open> open_;
  bool source_hung_ = false;
};

}  // namespace wattlap
