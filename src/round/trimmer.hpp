#pragma once

#include <deque>
#include <map>
#include <variant>
#include <vector>

#include "round/observer.hpp"
#include "round/work_ledger.hpp"

namespace wattlap {

/// A window's length beside the duration that the benchmark reported for it.
struct LengthCheck {
  WindowNumber window = 0;
  double reported_sec = 0;
  double window_sec = 0;                 ///< After any trimming.
  std::map<int, double> work_outside_j;  ///< See `Placement`.
};

/// Cuts a window down to the duration that the benchmark reports for it.
///
/// A client's timer starts some time after its opening line, and stops some time before its closing one. Its
/// duration is printed later still. So recent readings are held here, in front of the observers, and no sum
/// ever has to be undone.
class Trimmer final : public Observer {
 public:
  static constexpr Duration kLongestHeld = std::chrono::seconds(60);
  static constexpr std::size_t kMostHeld = 2000;

  /// Unless it `holds`, everything passes straight through, and lengths are only compared.
  Trimmer(std::vector<Observer*> observers, bool holds) : observers_(std::move(observers)), holds_(holds) {}

  void on_sample(const Sample& sample) override;
  void on_boundary(const Boundary& boundary) override;

  /// It may come before that window's end does.
  void set_duration(WindowNumber window, Duration duration);

  /// Shows what is held to another observer, and keeps it.
  void replay(Observer& observer) const;

  const std::vector<LengthCheck>& length_checks() const { return checks_; }

 private:
  using Event = std::variant<Sample, Boundary>;
  using Place = std::deque<Event>::iterator;

  struct Window {
    Instant start;
    Ticket opened_by = 0;
    std::optional<Instant> end;
    Ticket closed_by = 0;
  };

  void hold(const Boundary& boundary);
  Place find(Ticket ticket, bool opening);
  void settle(WindowNumber number);
  void trim(const Window& window, Duration length, LengthCheck& check);
  void move(Place boundary, Instant time);
  void skip_idle_start();
  void release_first();

  std::vector<Observer*> observers_;
  bool holds_;
  std::deque<Event> held_;
  WindowNumber opened_ = 0;
  std::map<WindowNumber, Window> windows_;  ///< The latest few that have had no duration.
  std::map<WindowNumber, Duration> durations_;
  std::vector<LengthCheck> checks_;
};

}  // namespace wattlap
