#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>

#include "base/saved.hpp"
#include "round/observer.hpp"
#include "round/tally.hpp"

namespace wattlap {

/// Sums a round's readings by window. Its memory does not grow with the round.
class Recorder final : public Observer {
 public:
  void on_sample(const Sample& sample) override;
  void on_boundary(const Boundary& given) override;
  void on_sample_error(const std::string& message) { tally_.sample_errors.add(message); }

  /// After a restart, before the boundaries that came meanwhile: the samples between these times are gone.
  /// If the source is another now, the earlier one may have been found wrong, and all its readings are void.
  void note_outage(Instant from, Instant to, bool same_source);
  /// After those boundaries: the new daemon's source counts its generations afresh.
  void restart_generations() { generation_ = 0; }

  /// Drops all readings of an earlier generation. False if this one is itself out of date.
  bool admit(int generation, Instant now);

  /// Complete once the last boundary is in. For a checkpoint, end a copy of the recorder.
  RoundTally take_tally() &&;

  WATTLAP_SAVED(tally_, tracks_, clocks_, silences_, pace_, closed_, phase_, stretch_start_, opening_,
                samples_before_window_, generation_, sampled_from_, outage_, earlier_outages_sec_)

 private:
  /// A card's clock in the open window, against the time for which it has been awake.
  struct WindowClock {
    RunningIntegral mhz;
    double awake_sec = 0;
    double sampled_sec = 0;
    bool is_awake = false;

    WATTLAP_SAVED(mhz, awake_sec, sampled_sec, is_awake)
  };

  /// How much of the open window one reading's samples have missed, by failing or by coming late.
  struct Silence {
    Instant last_read;
    double missed_sec = 0;

    WATTLAP_SAVED(last_read, missed_sec)
  };

  struct Silences {
    Silence power;
    Silence clock;

    WATTLAP_SAVED(power, clock)
  };

  /// A window waits here for the readings just after its end, which narrow its bounds.
  struct Closed {
    WindowTally window;
    Instant settles;
    std::set<int> read_at_both_edges;

    WATTLAP_SAVED(window, settles, read_at_both_edges)
  };

  CounterTrack& track_of(int gpu);
  void feed_tracks(const Sample& sample);
  void end_silence(Silence& silence, Instant now) const;
  void end_silences(const Sample& sample);
  double close_silence(Silence& silence, Instant end, bool cap_changed) const;
  void record_measured(const CardSample& sample, double phase_at_sec, double window_at_sec);
  double take_outage_sec(Instant end);
  void close_window(const Boundary& boundary, double outage_sec);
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
  ReadSpan outage_;
  double earlier_outages_sec_ = 0;  ///< In the present stretch.
};

}  // namespace wattlap
