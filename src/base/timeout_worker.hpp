#pragma once

#include <atomic>

#include "base/result.hpp"
#include "base/worker.hpp"

namespace wattlap {

/// Runs reads that may block inside a driver, where nothing can interrupt them.
///
/// Each runs on a worker, so the caller can give up on it. Until it does return, further reads fail at once.
/// A job may outlive its caller, and so must own all that it uses.
class TimeoutWorker {
 public:
  explicit TimeoutWorker(Duration timeout) : timeout_(timeout) {}
  TimeoutWorker(const TimeoutWorker&) = delete;
  TimeoutWorker& operator=(const TimeoutWorker&) = delete;
  ~TimeoutWorker();

  /// From one thread at a time.
  Result<void> run(std::function<void()> job, const PollFlag& cancel);

  /// Whether the last call used up its timeout.
  bool timed_out() const { return timed_out_; }

 private:
  struct Progress {
    std::atomic<bool> busy = false;
    PollFlag done;
  };

  Duration timeout_;
  bool timed_out_ = false;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  Worker worker_;
};

}  // namespace wattlap
