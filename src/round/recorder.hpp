#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>

#include "round/observer.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// Sums a round's readings by window. Its memory does not grow with the round.
class Recorder final : public Observer {
 public:
  void on_sample(const Sample& sample) override;
  void on_boundary(const Boundary& given) override;
  void on_sample_error(const std::string& message) { tally_.sample_errors.add(message); }

  /// The boundaries so far were replayed without their samples.
  void on_samples_lost(Instant now);

  /// Drops all readings of an earlier generation. False if this one is itself out of date.
  bool admit(int generation, Instant now);

  /// Complete once the last boundary is in. For a checkpoint, end a copy of the recorder.
  RoundTally take_tally() &&;

 private:
  /// A card's clock in the open window, against the time for which it has been awake.
  struct WindowClock {
    RunningIntegral mhz;
    double awake_sec = 0;
    double sampled_sec = 0;
    bool is_awake = false;
  };

  /// How much of the open window one reading's samples have missed, by failing or by coming late.
  struct Silence {
    Instant last_read;
    double missed_sec = 0;
  };

  struct Silences {
    Silence power;
    Silence clock;
  };

  /// A window waits here for the readings just after its end, which narrow its bounds.
  struct Closed {
    WindowTally window;
    Instant settles;
    std::set<int> read_at_both_edges;
  };

  CounterTrack& track_of(int gpu);
  void feed_tracks(const Sample& sample);
  void end_silence(Silence& silence, Instant now) const;
  void end_silences(const Sample& sample);
  double close_silence(Silence& silence, Instant end, bool cap_changed) const;
  void record_measured(const CardSample& sample, double phase_at_sec, double window_at_sec);
  void close_window(const Boundary& boundary);
  void settle_first();
  void thin_tracks(Instant now);
  void forget_measured();
  void relabel_start_as_boot();

  RoundTally tally_;
  std::map<int, CounterTrack> tracks_;
  std::map<int, WindowClock> clocks_;
  std::map<int, Silences> silences_;
  std::optional<Duration> pace_;
  std::deque<Closed> closed_;
  std::optional<Phase> phase_;
  Instant stretch_start_;
  Boundary opening_;
  std::int64_t samples_before_window_ = 0;
  int generation_ = 0;
  Instant sampled_from_;
};

}  // namespace wattlap
