#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include "round/observer.hpp"

namespace wattlap {

/// Puts samples and boundaries in order for the observers.
///
/// A boundary's counters arrive some time after its mark, and sampling goes on meanwhile. So the
/// samples wait here until the boundary is complete, which is for one query timeout at most.
class Sequencer {
 public:
  explicit Sequencer(std::vector<Observer*> observers) : observers_(std::move(observers)) {}

  /// If the command waits for the boundary's counters, `entered` becomes the time at which it is let go.
  Ticket add_boundary(Boundary boundary, bool needs_edge, bool command_waits);
  void add_sample(const Sample& sample);

  /// Completes every boundary that was marked by `asked`, when the read was started.
  void add_edge(const EdgeRead& edge, Instant asked, Instant now);

  /// The command goes on without the counters that it was waiting for.
  void stop_waiting(Instant now);

  bool needs_edge() const { return !queue_.empty(); }
  /// The read that the oldest incomplete boundary needs.
  std::optional<Edge> edge_wanted() const {
    if (queue_.empty()) return std::nullopt;
    return std::get<Pending>(queue_.front()).boundary.closes_window ? Edge::closing : Edge::opening;
  }
  std::uint64_t boundaries_waiting() const { return last_issued_ - last_complete_; }
  Ticket last_issued() const { return last_issued_; }
  bool complete(Ticket ticket) const { return ticket <= last_complete_; }

  /// Set while a boundary is incomplete: the observers have seen the round only up to here.
  std::optional<Instant> held_since() const;

 private:
  struct Pending {
    Boundary boundary;
    bool needs_edge = false;
    bool command_waits = false;
    Instant arrived;
  };

  void pass_on();

  std::vector<Observer*> observers_;
  std::deque<std::variant<Pending, Sample>> queue_;
  Ticket last_issued_ = 0;
  Ticket last_complete_ = 0;
};

}  // namespace wattlap
