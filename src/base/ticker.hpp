#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace wattlap {

/// Repeats a job on a thread of its own. Runs never pile up: a slow one skips ticks.
class Ticker {
 public:
  /// The interval doubles after each run, from the first to the longest.
  struct Pace {
    Duration first_interval;
    Duration longest_interval;
    bool at_once = true;  ///< The first run needs no wait, and happens even if stop() comes at once.
    Duration pause_after_restart{};
    /// If set, it gives the interval after each run instead. It is called on the ticker's thread.
    std::function<Duration()> next_interval{};
  };

  /// The job is to return soon after its flag is raised.
  using Job = std::function<void(const PollFlag& cancel)>;

  Ticker(Pace pace, Job job);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker() { stop(Instant{}); }

  /// Runs the job as soon as it can, and counts ticks afresh from that run.
  void restart_ticks();

  /// Starts no further run.
  void wind_down();

  /// Gives a run that is under way until `deadline`, and then cancels it.
  void stop(Instant deadline);

  /// For a job that cannot be cancelled, and owns all that it uses: past `deadline` it is left behind.
  void stop_or_abandon(Instant deadline);

 private:
  struct Shared;

  bool finishes_by(Instant deadline);

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace wattlap
