#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "round/edge_wait_policy.hpp"
#include "round/mark.hpp"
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

/// A round's windows, and all that falls into them: readings, marks, counts of work, durations and gaps.
///
/// It is handed timed events, and has no thread, clock or file. `run` and the daemon's jobs both drive one,
/// so the rules for ranks, for a hung source and for the limits on marks are here alone.
class RoundState {
 public:
  struct Settings {
    /// Otherwise the round starts as measured, until a first mark says that it was not.
    bool starts_in_boot = false;
    bool trims = false;  ///< Durations may come that windows are to be trimmed to.
    Duration query_timeout = std::chrono::seconds(10);
    bool source_hung = false;  ///< It has cost a query timeout already.
    /// A round that was itself started as rank N, as under `srun wattlap run`, is that rank's to lead.
    std::optional<LocalRank> own_rank;
  };

  /// A boundary whose counters may still be on their way, and for how long the benchmark waits for them.
  struct Wait {
    Ticket ticket = 0;
    Instant deadline;
  };

  /// Whether the cards have come to rest since the last window closed, and then taken up work again.
  enum class AfterWindow { none, rested, worked_again };

  /// All that a round has gathered: what the daemon saves of a job.
  struct Progress {
    Recorder recorder;
    PhaseTrack phases{true};
    std::map<int, PhaseTrack> ranks;
    WorkLedger ledger;
    std::set<std::string> kinds_marked;
    std::vector<Gap> gaps;
    MarkTally marks;
    Instant last_change;
    AfterWindow after_window = AfterWindow::none;

    WATTLAP_SAVED(recorder, phases, ranks, ledger, kinds_marked, gaps, marks, last_change, after_window)
  };

  /// `observers` see what the sums are made of, after trimming. `prompt_observer` sees it untrimmed, at once.
  RoundState(const Settings& settings, std::vector<Observer*> observers = {},
             Observer* prompt_observer = nullptr);
  RoundState(const RoundState&) = delete;
  RoundState& operator=(const RoundState&) = delete;

  /// One of these four comes first: with the counters read just before, without, from what was saved, or from
  /// the boundaries in a job's file of format 1.
  void begin(Instant now, std::optional<EdgeRead> opening);
  Wait begin_unread(Instant now, bool command_waits);
  void restore(Progress saved) { progress_ = std::move(saved); }
  void replay(std::vector<Boundary> boundaries);

  /// Whole only while no edge is wanted, and only if nothing is trimmed.
  const Progress& progress() const { return progress_; }
  Recorder& recorder() { return progress_.recorder; }

  Wait enter(const PhaseChange& change);

  /// Every rank's work counts, and only the leader's marks move the phase. Another rank waits with the
  /// leader, so as not to start its work before the window opens. A mark that fails has still moved the phase
  /// if it could, and the figures that it would have changed are null.
  Result<Wait> take(const Mark& mark, Instant arrived);
  /// A message that was no mark. `salvaged` is its phase and rank, if those were sound.
  void refuse_mark(const std::string& why, std::optional<Mark> salvaged, Instant arrived);
  bool moves_phase(const Mark& mark) const {
    return !mark.rank || mark.rank->number == 0 || mark.rank == own_rank_;
  }

  std::optional<Edge> edge_wanted() const { return sequencer_.edge_wanted(); }
  /// `asked` is just before the read began.
  void add_edge(const EdgeRead& edge, Instant asked, Instant now);

  /// The benchmark is waiting for a boundary's counters.
  bool holds_command() const { return awaited_.has_value(); }
  /// True once the counters are read, or the deadline has passed. Then the benchmark is taken to go on.
  bool wait_is_over(const Wait& wait, Instant now);
  void stop_waiting(Instant now);
  bool source_is_worth_waiting_for() const { return edge_wait_.limit() > Duration::zero(); }

  void add_sample(const Sample& sample);
  void add_sample_error(const std::string& message) { progress_.recorder.on_sample_error(message); }

  /// A count that comes between marks. False if it belongs to no window.
  bool add_counts(Origin origin, const Counts& counts);

  void set_duration(WindowNumber window, Duration duration) { trimmer_.set_duration(window, duration); }
  void add_gap(Gap gap);

  /// The sums as if the round ended `now`, if it has not. `generation` is the source's.
  RoundTally tally(Instant now, int generation = 0) const;

  const PhaseTrack& phases() const { return progress_.phases; }
  const std::optional<std::string>& window_name() const { return window_name_; }
  WorkLedger& ledger() { return progress_.ledger; }
  const Sequencer& sequencer() const { return sequencer_; }

 private:
  Wait add_boundary(Boundary boundary, bool needs_edge, bool command_waits);
  Wait apply_valid_mark(const Mark& mark, Instant arrived);
  void add_mark_of_rank(int rank, Phase phase, const Counts& counts);

  Progress progress_;
  Trimmer trimmer_;
  Sequencer sequencer_;
  EdgeWaitPolicy edge_wait_;
  std::optional<Ticket> awaited_;
  Wait lead_rank_wait_;
  std::optional<LocalRank> own_rank_;
  std::optional<std::string> window_name_;
};

}  // namespace wattlap
