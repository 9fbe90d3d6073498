#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "device/source.hpp"

namespace wattlap {

/// Samples a source on a thread of its own, starting at once. Reads never pile up: a slow one skips ticks.
class Sampler {
 public:
  /// Called on the sampler's thread. A read that stop() cut short comes with `cut_short` set.
  using Deliver = std::function<void(const Result<void>& outcome, const Sample& sample, bool cut_short)>;

  Sampler(Source& source, Duration interval, Deliver deliver);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() { stop(Instant{}); }

  /// Takes the next sample as soon as it can, and counts ticks from that one.
  void restart_ticks();

  /// Starts no further read.
  void wind_down();

  /// Gives a read that is under way until `deadline`. Nothing is read after this returns.
  void stop(Instant deadline);

 private:
  void run();

  Source& source_;
  Duration interval_;
  Deliver deliver_;
  PollFlag cancel_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool restart_ = false;
  bool winding_down_ = false;
  bool finished_ = false;
  std::thread thread_;
};

}  // namespace wattlap
