#pragma once

#include <optional>
#include <string>

#include "round/observer.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// Sums a round. It has no thread, clock or file, and its memory does not grow with the round.
class Recorder final : public Observer {
 public:
  void on_sample(const Sample& sample) override;
  void on_boundary(const Boundary& boundary) override;
  void on_sample_error(const std::string& message) { tally_.sample_errors.add(message); }

  /// The boundaries so far were replayed without their samples.
  void on_samples_lost();

  /// Complete once the last boundary is in. For a checkpoint, end a copy of the recorder.
  const RoundTally& tally() const { return tally_; }

 private:
  void record_measured(const CardSample& sample, double phase_at_sec, double window_at_sec);
  void watch_for_stalls(int gpu, const Counters& counters, const ReadSpan& span);
  void close_window(const Boundary& boundary);
  void relabel_start_as_boot();

  RoundTally tally_;
  std::optional<Phase> phase_;
  Instant stretch_start_;
  std::optional<std::string> window_name_;
  std::optional<EdgeRead> opening_edge_;
  std::int64_t samples_before_window_ = 0;
  bool tick_rate_confirmed_ = false;
};

}  // namespace wattlap
