#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "round/phase_track.hpp"
#include "round/recorder.hpp"
#include "round/sequencer.hpp"
#include "round/trimmer.hpp"

namespace wattlap {

/// A mark, a marker, or the end of the round.
struct PhaseChange {
  std::optional<Phase> phase;
  std::optional<std::string> window_name;
  Instant at;       ///< The latest that it can have happened.
  Duration late{};  ///< How much earlier it may have.
  Duration took{};  ///< How long it surely was on its way. The benchmark did no work meanwhile.
  bool command_waits = false;
  Origin origin = Origin::mark;
  Counts counts;  ///< Those that came with it.
};

/// A round's windows, and all that falls into them: readings, counts of work, durations and gaps.
///
/// It is handed timed events, and has no thread, clock or file. `run` and the daemon's jobs both drive one.
class RoundState {
 public:
  struct Settings {
    /// Otherwise the round starts as measured, until a first mark says that it was not.
    bool starts_in_boot = false;
    bool trims = false;  ///< Durations may come that windows are to be trimmed to.
  };

  struct Entered {
    Ticket ticket = 0;
    bool needs_edge = false;
  };

  /// `observers` see what the sums are made of, after trimming. `prompt_observer` sees it untrimmed, at once.
  RoundState(Settings settings, std::vector<Observer*> observers = {}, Observer* prompt_observer = nullptr);
  RoundState(const RoundState&) = delete;
  RoundState& operator=(const RoundState&) = delete;

  /// One of these three comes first: with the counters read just before, without, or from a round's log.
  void begin(Instant now, std::optional<EdgeRead> opening);
  Entered begin_unread(Instant now, bool command_waits);
  void resume(std::vector<Boundary> boundaries, Instant now);

  Entered enter(const PhaseChange& change);
  void add_sample(const Sample& sample);
  void add_sample_error(const std::string& message) { recorder_.on_sample_error(message); }

  /// A count that comes between marks. False if it belongs to no window.
  bool add_counts(Origin origin, const Counts& counts);

  /// From a rank that does not move the round's phase. It may be a mark behind or ahead of the one that does.
  /// Gives the window that the counts went to.
  std::optional<WindowNumber> add_mark_of_rank(int rank, Phase phase, const Counts& counts);

  void set_duration(WindowNumber window, Duration duration) { trimmer_.set_duration(window, duration); }
  void add_gap(Gap gap);

  /// The sums as if the round ended `now`, if it has not. `generation` is the source's.
  RoundTally tally(Instant now, int generation = 0) const;

  const PhaseTrack& phases() const { return track_; }
  const std::optional<std::string>& window_name() const { return window_name_; }
  WorkLedger& ledger() { return ledger_; }
  Sequencer& sequencer() { return sequencer_; }
  const Sequencer& sequencer() const { return sequencer_; }

 private:
  /// Whether the cards have come to rest since the last window closed, and then taken up work again.
  enum class Sequel { none, rested, worked_again };

  Recorder recorder_;
  Trimmer trimmer_;
  Sequencer sequencer_;
  PhaseTrack track_;
  std::map<int, PhaseTrack> ranks_;
  WorkLedger ledger_;
  std::vector<Gap> gaps_;
  std::optional<std::string> window_name_;
  Instant last_change_;
  Sequel sequel_ = Sequel::none;
};

}  // namespace wattlap
