#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "base/ticker.hpp"
#include "device/source.hpp"
#include "report/report.hpp"
#include "round/observer.hpp"
#include "round/status_tally.hpp"

namespace wattlap {

/// Keeps the report's `events` and `processes`. The error counts are read as the round starts and
/// ends; the processes at each mark, and ever less often in between.
class StatusWatch final : public Observer {
 public:
  /// `attached_to` is the process whose work is measured, if we did not start it.
  StatusWatch(Source& source, std::optional<Status> at_start, std::optional<pid_t> attached_to);
  ~StatusWatch() override { finish(Instant{}); }

  void on_sample(const Sample& /*sample*/) override {}
  void on_boundary(const Boundary& boundary) override;

  /// In the background, beside the read that closes the last window.
  void begin_last_read();

  /// Nothing is read after this returns.
  void finish(Instant deadline);

  /// See `Lineage`.
  void add_root(pid_t root, const std::set<pid_t>& others = {});

  CardUsers holders() const;
  void add_to(Report& report) const;

 private:
  void note_processes(const Status& status);

  Source& source_;
  bool has_first_errors_;
  bool begun_ = false;
  std::atomic<bool> measuring_ = false;
  PollFlag cancel_;

  mutable std::mutex mutex_;
  StatusTally tally_;

  Ticker ticker_;
  std::future<void> last_read_;
};

}  // namespace wattlap
