#pragma once

#include <functional>
#include <memory>

#include "base/ticker.hpp"
#include "device/source.hpp"

namespace wattlap {

/// Samples a source on a thread of its own, starting at once.
class Sampler {
 public:
  /// Called on the sampler's thread, and never after stop(). `cut_short` marks a read that stop() gave up.
  using Deliver = std::function<void(const Result<void>& outcome, const Sample& sample, bool cut_short)>;

  Sampler(Source& source, Duration interval, Duration query_timeout, Deliver deliver);
  ~Sampler() { stop(Instant{}); }

  void restart_ticks() { ticker_.restart_ticks(); }
  void wind_down() { ticker_.wind_down(); }

  /// Gives a read that is under way until `deadline`.
  void stop(Instant deadline);

 private:
  struct Feed;

  std::shared_ptr<Feed> feed_;
  Ticker ticker_;
};

}  // namespace wattlap
