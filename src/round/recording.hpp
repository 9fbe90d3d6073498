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
#include "round/round_state.hpp"
#include "round/sampler.hpp"

namespace wattlap {

struct RecordingSettings {
  std::optional<Duration> interval;  ///< The source's, if there is none.
  Duration query_timeout{};
  RoundState::Settings round;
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
            std::vector<Observer*> observers, Observer* prompt_observer);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  Wait enter(PhaseChange change);

  /// Runs `act` on the round's state, to give it counts, durations and gaps. It must not block.
  template <typename Act>
  auto with_state(Act act) {
    const std::lock_guard lock(mutex_);
    return act(state_);
  }

  /// Ends the last stretch now. Follow with finish().
  Wait end();

  /// True once there is no more to wait for: the counters are read, or the deadline has passed.
  bool wait_is_over(const Wait& wait);

  /// Raised whenever a counter read ends.
  const PollFlag& progress() const { return progress_; }

  /// The sums as if the round ended now, with no read to close its window.
  RoundTally checkpoint();

  /// Cuts short any read still under way. Nothing is read after this returns.
  RoundTally finish();

  bool marked() const { return marked_; }
  std::optional<Phase> phase();

  /// So many boundaries are waiting for their counters that more would only take up memory.
  bool is_backed_up();

 private:
  Wait add_boundary(PhaseChange change);
  void restart_sampler();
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
  RoundState state_;
  Sequencer& sequencer_ = state_.sequencer();
  Patience patience_;
  std::optional<Ticket> awaited_;  ///< The boundary that the command is held at.
  bool stopping_ = false;
  bool sampled_ = false;
  Instant ended_;

  std::optional<Sampler> sampler_;
  std::thread edge_thread_;
};

}  // namespace wattlap
