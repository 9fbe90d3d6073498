#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "device/source.hpp"
#include "round/patience.hpp"
#include "round/phase_track.hpp"
#include "round/recorder.hpp"
#include "round/sampler.hpp"
#include "round/sequencer.hpp"
#include "round/trimmer.hpp"

namespace wattlap {

struct RecordingSettings {
  Duration interval{};
  Duration query_timeout{};
  /// Otherwise the round starts as measured, until a first mark says that it was not.
  bool starts_in_boot = false;
  bool trims = false;        ///< Durations may come that windows are to be trimmed to.
  bool source_hung = false;  ///< Finding the cards already cost a query timeout.
};

/// A round being recorded. Samples and counter reads each have a thread, so neither waits for the
/// other, and no call here waits for the source, save finish().
class Recording {
 public:
  /// A boundary whose counters may still be on their way.
  struct Wait {
    Ticket ticket = 0;
    Instant deadline;
  };

  /// Starts the round now. `opening` was read just before, and is needed unless it starts in boot.
  /// `observers` see what the recorder does, when it does; `prompt_observer` sees it untrimmed, at once.
  Recording(Source& source, const RecordingSettings& settings, std::optional<EdgeRead> opening,
            std::vector<Observer*> observers, Observer& prompt_observer);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  Wait enter(Phase phase, std::optional<std::string> window_name, bool command_waits);

  /// Ends the last stretch now. Follow with finish().
  Wait end();

  /// True once there is no more to wait for: the counters are read, or the deadline has passed.
  bool wait_is_over(const Wait& wait);

  /// Raised whenever a counter read ends.
  const PollFlag& progress() const { return progress_; }

  /// The sums as if the round ended now, with no read to close its window.
  RoundTally checkpoint();

  /// Cuts short any read still under way. Nothing is read after this returns.
  const RoundTally& finish();

  bool marked() const { return marked_; }
  std::optional<Phase> phase();

  /// So many boundaries are waiting for their counters that more would only take up memory.
  bool is_backed_up();

  /// The benchmark's own figure for the window that this ticket opened.
  void set_duration(Ticket window, Duration duration);

  /// Call after finish().
  const std::vector<LengthCheck>& length_checks() const { return trimmer_.length_checks(); }

 private:
  Wait add_boundary(Boundary boundary, bool command_waits);
  void announce_edge() const;
  void read_edges();
  void take_sample(const Result<void>& outcome, const Sample& sample, bool cut_short);
  void stop_threads(Instant sampler_deadline);

  Source& source_;
  std::vector<Observer*> observers_;
  PollFlag progress_;
  PollFlag cancel_edges_;
  std::atomic<bool> marked_ = false;

  std::mutex mutex_;
  std::condition_variable edge_wanted_;
  Recorder recorder_;
  Trimmer trimmer_;
  Sequencer sequencer_;
  Patience patience_;
  PhaseTrack track_;
  std::optional<Ticket> awaited_;  ///< The boundary that the command is held at.
  bool stopping_ = false;
  bool sampled_ = false;
  Instant ended_;

  std::optional<Sampler> sampler_;
  std::thread edge_thread_;
};

}  // namespace wattlap
