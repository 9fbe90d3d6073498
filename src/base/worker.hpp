#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace wattlap {

/// A thread for work that may block. It runs the jobs that are posted to it, in order, or repeats one job.
class Worker {
 public:
  /// The interval doubles after each run, from the first to the longest. A slow run skips ticks.
  struct Pace {
    Duration first_interval;
    Duration longest_interval;
    bool at_once = true;  ///< The first run needs no wait, and happens even if stop() comes at once.
    Duration pause_after_restart{};
    /// If set, it gives the interval after each run instead. It is called on the worker's thread.
    std::function<Duration()> next_interval{};
  };

  /// It is to return soon after its flag is raised.
  using RepeatedJob = std::function<void(const PollFlag& cancel)>;

  /// The thread starts with the first job that is posted.
  Worker();
  Worker(Pace pace, RepeatedJob job);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Cancels a repeated job. A posted one that is stuck is left behind, so it must own all that it uses.
  ~Worker();

  void post(std::function<void()> job);

  /// Jobs posted and not yet done.
  std::size_t backlog() const;

  /// False when posted jobs were still left at `deadline`.
  bool drain(Instant deadline) const;

  /// Runs the repeated job as soon as it can, and counts ticks afresh from that run.
  void restart_ticks();

  /// Starts no further run.
  void wind_down();

  /// Gives a run that is under way until `deadline`, and then cancels it.
  void stop(Instant deadline);

  /// For a job that cannot be cancelled, and owns all that it uses: past `deadline` it is left behind.
  void stop_or_abandon(Instant deadline);

 private:
  struct Shared;

  void start();
  bool finishes_by(Instant deadline);

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace wattlap
