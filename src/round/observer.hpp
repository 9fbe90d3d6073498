#pragma once

#include <optional>
#include <string>

#include "base/saved.hpp"
#include "device/readings.hpp"
#include "report/phase.hpp"

namespace wattlap {

/// Stands for one boundary. Later boundaries have higher tickets.
using Ticket = std::uint64_t;

/// One stretch of a round ends, and the next begins.
struct Boundary {
  std::optional<Phase> phase;  ///< The phase entered; nothing at the end of the round.
  Instant left;                ///< When the mark arrived. A window ends here.
  Instant entered;             ///< When the command went on. A window starts here.
  std::optional<std::string> window_name;
  std::optional<EdgeRead> edge;  ///< Read only where a window opens or closes.
  /// The round began as measured only for want of a mark, and this first mark shows that it was boot.
  bool start_was_boot = false;
  bool closes_window = false;
  Ticket ticket = 0;
  Duration late{};     ///< How much earlier than `left` it may really have been.
  bool moved = false;  ///< It was trimmed. Its counters come in their own turn, as a sample with no cards.

  WATTLAP_SAVED(phase, left, entered, window_name, edge, start_was_boot, closes_window, late, moved)
};

/// Sees a round's samples and boundaries, in order. A round starts and ends with a boundary.
///
/// Calls come from several threads, one at a time, and must not block: the command may be waiting.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A sample arrives in the stretch in which its read ended. It may have begun in an earlier one.
  virtual void on_sample(const Sample& sample) = 0;
  virtual void on_boundary(const Boundary& boundary) = 0;

  /// A window may be opening or closing this very moment. Its boundary comes later, with the counters.
  virtual void on_edge() {}
};

}  // namespace wattlap
