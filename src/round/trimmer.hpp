#pragma once

#include <deque>
#include <map>
#include <variant>
#include <vector>

#include "round/observer.hpp"

namespace wattlap {

/// A window's length beside the duration that the benchmark reported for it.
struct LengthCheck {
  double reported_sec = 0;
  double window_sec = 0;  ///< After any trimming.
};

/// Moves a window's end back to where the benchmark says that it was.
///
/// A client prints its closing banner late, and its true duration later still. So recent readings are
/// held here, in front of the observers, and no sum ever has to be undone.
class Trimmer final : public Observer {
 public:
  static constexpr Duration kLongestHeld = std::chrono::seconds(60);
  static constexpr std::size_t kMostHeld = 2000;

  /// Unless it `holds`, everything passes straight through, and lengths are only compared.
  Trimmer(std::vector<Observer*> observers, bool holds) : observers_(std::move(observers)), holds_(holds) {}

  void on_sample(const Sample& sample) override;
  void on_boundary(const Boundary& boundary) override;

  /// For the window that the boundary with this ticket opens. It may come before that window's end does.
  void set_duration(Ticket window, Duration duration);

  /// Shows what is held to another observer, and keeps it.
  void replay(Observer& observer) const;

  const std::vector<LengthCheck>& length_checks() const { return checks_; }

 private:
  using Event = std::variant<Sample, Boundary>;

  struct Window {
    Instant start;
    std::optional<Instant> end;
    Ticket closed_by = 0;
  };

  void settle(Ticket ticket);
  bool move_end(Ticket closed_by, Instant end);
  void release_first();

  std::vector<Observer*> observers_;
  bool holds_;
  std::deque<Event> held_;
  std::map<Ticket, Window> windows_;  ///< The latest few.
  std::map<Ticket, Duration> durations_;
  std::vector<LengthCheck> checks_;
};

}  // namespace wattlap
