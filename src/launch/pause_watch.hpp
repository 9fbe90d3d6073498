#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <vector>

#include "round/tally.hpp"

namespace wattlap {

/// Finds the stretches in which a benchmark was stopped: by Ctrl-Z, SIGSTOP, or a scheduler that froze the
/// job.
///
/// Only our own child's stops are announced, so the others are looked for, and each is as long as it can have
/// been.
class PauseWatch {
 public:
  /// When look() is to be called at the latest.
  Instant next_look() const { return last_look_ + period_; }

  /// Our own child has stopped, gone on or ended.
  void note_child_changed() { child_changed_ = true; }
  bool look_is_due() const { return child_changed_ || Clock::now() >= next_look(); }

  /// The pauses that have ended since the last look. `continued` is whether we have had a SIGCONT.
  std::vector<Gap> look(std::optional<pid_t> root, bool continued);

 private:
  Instant last_look_ = Clock::now();
  Duration period_ = kShortestPeriod;
  bool child_changed_ = false;
  std::map<pid_t, Instant> stopped_since_;

  static constexpr Duration kShortestPeriod = std::chrono::milliseconds(100);
};

}  // namespace wattlap
