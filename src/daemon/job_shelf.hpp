#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>

#include "base/background_writer.hpp"
#include "daemon/mailbox.hpp"
#include "guardian/state_folder.hpp"
#include "report/report.hpp"

namespace wattlap {

/// What `job list` shows.
struct JobSummary {
  std::string id;
  uid_t owner = 0;
  std::string state;  ///< "open", "finished" or "aborted".
  std::vector<int> gpus;
  Figure started_unix;
  Figure measured_sec;
  Figure energy_j;
};

class JobFiles;

/// The jobs' files, and the finished jobs. Only a summary of each stays in memory. All writing is done in
/// order on a thread of its own; `then` runs on the main one, once the disk has it.
class JobShelf {
 public:
  /// Counts jobs from the first that this folder ever held. No id is ever part of a file's name.
  using Serial = std::uint64_t;
  using Then = std::function<void(const Result<void>&)>;

  JobShelf(std::shared_ptr<const StateFolder> folder, std::size_t most_kept, Mailbox mailbox);
  ~JobShelf();

  /// Reads the finished jobs, and returns the files of the open ones.
  Result<std::map<Serial, std::string>> load();

  const StateFolder& folder() const { return *folder_; }
  Serial next_serial() { return ++last_serial_; }

  void append_to_log(Serial serial, std::string lines, Then then);
  void drop_log(Serial serial, Then then);

  /// Tries again whatever the disk has refused.
  void retry();

  /// Takes the place of the job's log. Room is made by the oldest of whoever has the most, so that no user
  /// can push out another's.
  void put(Serial serial, uid_t owner, const Report& report, Then then);
  void remove(const std::string& id, Then then);

  /// Null if there is none.
  const JobSummary* find(const std::string& id) const;
  Result<std::string> report_text(const std::string& id) const;
  std::vector<JobSummary> list() const;

 private:
  struct Kept {
    JobSummary summary;
    std::string file;
    std::shared_ptr<const std::string> unsaved;
  };
  /// In the order in which they finished.
  using Order = std::uint64_t;

  Result<void> load_report(const std::string& name, Order order, uid_t owner);
  void index(Order order, Kept kept);
  void write(std::function<Result<void>(JobFiles&)> job, Then then);

  std::shared_ptr<const StateFolder> folder_;
  std::shared_ptr<JobFiles> files_;  ///< Only for the writer's thread.
  std::size_t most_kept_;
  Mailbox mailbox_;
  Serial last_serial_ = 0;
  std::map<Order, Kept> kept_;
  std::map<std::string, Order> order_by_id_;
  std::map<uid_t, std::set<Order>> orders_by_owner_;
  bool disk_failed_ = false;
  BackgroundWriter writer_;
};

}  // namespace wattlap
