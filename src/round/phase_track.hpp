#pragma once

#include <utility>

#include "base/saved.hpp"
#include "round/observer.hpp"
#include "round/work_ledger.hpp"

namespace wattlap {

/// Which phase and window a round is in, and so what each new boundary and count means.
class PhaseTrack {
 public:
  /// Otherwise the round starts as measured, until a first mark says that it was not.
  explicit PhaseTrack(bool starts_in_boot = true)
      : phase_(starts_in_boot ? Phase::boot : Phase::measured),
        start_is_provisional_(!starts_in_boot),
        windows_(starts_in_boot ? 0 : 1) {}

  /// Nothing once the round has ended.
  std::optional<Phase> phase() const { return phase_; }
  WindowNumber windows_opened() const { return windows_; }

  /// The window that a count belongs to, if it comes now, with a mark for `entering` or with none.
  std::optional<WindowNumber> window_of_count(std::optional<Phase> entering = std::nullopt) const {
    // A script that states one window's work as it opens does so for the next one too.
    if (entering == Phase::measured && stated_at_opening_) return windows_;
    if (phase_ == Phase::measured && !shows_start_was_boot(entering)) return windows_ - 1;
    if (entering == Phase::measured) return start_is_provisional_ ? 0 : windows_;
    return follows_window_ ? std::optional(windows_ - 1) : std::nullopt;
  }

  /// Enters the boundary's phase. True if a window opens or closes there, so that it needs the counters.
  bool advance(Boundary& boundary, bool with_count = false) {
    const auto counted = window_of_count(boundary.phase);
    boundary.start_was_boot = shows_start_was_boot(boundary.phase);
    boundary.closes_window = phase_ == Phase::measured && !boundary.start_was_boot;
    start_is_provisional_ = false;
    if (boundary.start_was_boot) windows_ = 0;
    phase_ = boundary.phase;
    if (phase_ == Phase::measured) ++windows_;
    stated_at_opening_ = with_count && phase_ == Phase::measured && counted == windows_ - 1;
    follows_window_ =
        (boundary.closes_window || follows_window_) && phase_.value_or(Phase::finished) == Phase::finished;
    return boundary.closes_window || phase_ == Phase::measured;
  }

  WATTLAP_SAVED(phase_, start_is_provisional_, stated_at_opening_, follows_window_, windows_)

 private:
  bool shows_start_was_boot(std::optional<Phase> entering) const {
    return start_is_provisional_ && entering && entering <= Phase::measured;
  }

  std::optional<Phase> phase_;
  bool start_is_provisional_;
  bool stated_at_opening_ = false;  ///< The open window's count came with the mark that opened it.
  bool follows_window_ = false;     ///< Nothing but `finished` has come since one closed.
  WindowNumber windows_;
};

}  // namespace wattlap
