#pragma once

#include <utility>

#include "round/observer.hpp"

namespace wattlap {

/// Which phase a round is in, and so what each new boundary means.
class PhaseTrack {
 public:
  /// Otherwise the round starts as measured, until a first mark says that it was not.
  explicit PhaseTrack(bool starts_in_boot)
      : phase_(starts_in_boot ? Phase::boot : Phase::measured), start_is_provisional_(!starts_in_boot) {}

  /// Nothing once the round has ended.
  std::optional<Phase> phase() const { return phase_; }

  /// Enters the boundary's phase. True if a window opens or closes there, so that it needs the counters.
  bool advance(Boundary& boundary) {
    boundary.start_was_boot =
        std::exchange(start_is_provisional_, false) && boundary.phase && boundary.phase <= Phase::measured;
    boundary.closes_window = phase_ == Phase::measured && !boundary.start_was_boot;
    phase_ = boundary.phase;
    return boundary.closes_window || phase_ == Phase::measured;
  }

 private:
  std::optional<Phase> phase_;
  bool start_is_provisional_;
};

}  // namespace wattlap
