#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/ticker.hpp"
#include "device/source.hpp"

namespace wattlap {

/// The time between samples in a window of this age. A fiftieth of it keeps what can happen between two
/// samples within the tolerances, whenever the window closes.
constexpr Duration dense_interval(Duration age, Duration usual) {
  return std::min(usual, std::max<Duration>(std::chrono::milliseconds(10), age / 50));
}

/// Samples a source on a thread of its own, starting at once.
class Sampler {
 public:
  /// Called on the sampler's thread, and never after stop(). `cut_short` marks a read that stop() gave up.
  using Deliver = std::function<void(const Result<void>& outcome, const Sample& sample, bool cut_short)>;

  /// With no `interval` it keeps to the source's. `window_opened` is as for set_window().
  Sampler(Source& source, std::optional<Duration> interval, Duration query_timeout, Deliver deliver,
          std::optional<Instant> window_opened = std::nullopt);
  ~Sampler() { stop(Instant{}); }

  /// While a window is young, a direct source is sampled more often. It takes effect with the next sample.
  void set_window(std::optional<Instant> opened);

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
