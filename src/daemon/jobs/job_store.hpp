#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "base/worker.hpp"
#include "daemon/jobs/job_log.hpp"
#include "daemon/mailbox.hpp"
#include "guardian/state_folder.hpp"
#include "report/report.hpp"

namespace wattlap {

enum class JobState { open, finished, aborted };

/// Each user has ids of their own, so that none can take another's, or learn of it by trying.
struct JobKey {
  std::string id;
  uid_t owner = 0;

  bool operator<(const JobKey& other) const { return std::tie(id, owner) < std::tie(other.id, other.owner); }
};

/// What `job list` shows.
struct JobSummary {
  std::string id;
  uid_t owner = 0;
  JobState state = JobState::open;
  std::vector<int> gpus;
  Figure started_unix;
  Figure measured_sec;
  Figure energy_j;

  JobKey key() const { return {id, owner}; }
};

class JobFiles;

/// Keeps jobs on the disk: a log for each open job, and a report for each finished one.
///
/// Of a finished job, only a summary stays in memory. Once the daemon has started, every read and write is
/// done in order on a thread of its own. A call's `then` runs on the main thread, when the disk has answered.
class JobStore {
 public:
  /// Numbers the files. A job's id is any text that its user likes, so it is never part of a file's name.
  using Serial = std::uint64_t;
  using Then = std::function<void(const Result<void>&)>;

  JobStore(std::shared_ptr<const StateFolder> folder, std::size_t most_kept, Mailbox mailbox);
  ~JobStore();

  /// Reads the finished jobs, and returns the logs of the open ones. A file that cannot be read is passed
  /// over.
  std::map<Serial, JobLog> load();
  void set_log_aside(Serial serial, std::string_view why) const;

  const StateFolder& folder() const { return *folder_; }
  Serial next_serial() { return ++last_serial_; }

  void append_to_log(Serial serial, std::string lines, Then then);
  /// With `must_replace`, the old log cannot be added to, as when its last line is torn.
  void rewrite_log(Serial serial, JobLog log, bool must_replace);
  void drop_log(Serial serial, Then then);

  /// Runs other work on the disk in its turn.
  void post(std::function<void()> work) { writer_.post(std::move(work)); }
  bool is_busy() const { return writer_.backlog() > 0; }

  /// Tries again whatever the disk has refused.
  void retry();

  /// Stores a finished job's report, and removes its log. If that makes too many, the user who has the most
  /// loses their oldest, so that no user can push out another's.
  void put(Serial serial, uid_t owner, const Report& report, Then then);
  void remove(const JobKey& key, Then then);

  /// Null if there is none.
  const JobSummary* find(const JobKey& key) const;
  std::set<uid_t> owners_of(const std::string& id) const;
  void read_report(const JobKey& key, std::function<void(const Result<std::string>&)> then);
  std::vector<JobSummary> list() const;

 private:
  struct Kept {
    JobSummary summary;
    std::string file;
    std::shared_ptr<const std::string> unsaved;
  };
  /// Rises with each job that finishes.
  using Order = std::uint64_t;

  void pass_over(const std::string& name, const Error& error) const;
  void load_report(const std::string& name, Order order, uid_t owner);
  void index(Order order, Kept kept);
  void write(std::function<Result<void>(JobFiles&)> job, Then then);

  std::shared_ptr<const StateFolder> folder_;
  std::shared_ptr<JobFiles> files_;  ///< Only for the writer's thread.
  std::size_t most_kept_;
  Mailbox mailbox_;
  Serial last_serial_ = 0;
  std::map<Order, Kept> kept_;
  std::map<JobKey, Order> order_by_key_;
  std::map<uid_t, std::set<Order>> orders_by_owner_;
  bool disk_failed_ = false;
  Worker writer_;
};

}  // namespace wattlap
