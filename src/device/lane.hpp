#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

/// Runs reads that may block inside a driver, where nothing can interrupt them.
///
/// Each runs on the lane's own thread, so the caller can give up on it. Until it does return, the
/// lane fails at once. A job may outlive its caller, and so must own all that it uses.
class Lane {
 public:
  explicit Lane(Duration timeout);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  /// From one thread at a time.
  Result<void> run(std::function<void()> job, const PollFlag& cancel);

  /// Whether the last call used up its timeout.
  bool timed_out() const { return timed_out_; }

 private:
  struct Shared;

  Duration timeout_;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
  bool timed_out_ = false;
};

}  // namespace wattlap
