#pragma once

#include <deque>
#include <set>

#include "daemon/mailbox.hpp"
#include "daemon/metrics/card_watch.hpp"
#include "health/checks.hpp"
#include "telemetry/feed.hpp"

namespace wattlap {

/// Judges the cards' health all the time,  from the daemon's feed.
class HealthWatch {
 public:
  static constexpr Duration kUsualWindow = std::chrono::minutes(1);
  static constexpr Duration kLongestWindow = std::chrono::minutes(10);

  /// `on_readings` is called whenever its own readings are new.
  HealthWatch(const std::vector<CardWatch>& cards, const Source& source, const SourceOptions& options,
              Feed& feed, const Mailbox& mailbox, std::function<void()> on_readings);

  Observation observe() const;

  /// Over about the last `window`. XIDs count for as long as there is history.
  HealthReport judge(Duration window) const;

  /// As of the last tick.
  const HealthReport& latest() const { return latest_; }

  /// Calls `then` once all has been read afresh. Fails if too many are waiting for that.
  Result<void> refresh(std::function<void()> then);

  void note_sample(Instant began);
  void note_errors(Instant asked);
  void tick();

 private:
  struct Waiter {
    Instant asked;
    std::function<void()> then;
  };

  void take_readings(std::map<int, HealthReadings> readings, Instant asked);
  void serve_waiters();
  void log_changes(const HealthReport& report);

  const std::vector<CardWatch>& cards_;
  Feed& feed_;
  const Backend& backend_;
  std::function<void()> on_readings_;
  Perishable<std::map<int, HealthReadings>> readings_;
  Instant sampled_from_;
  Instant errors_from_;
  Instant readings_from_;
  std::deque<Waiter> waiters_;
  std::deque<Observation> history_;
  HealthReport latest_;
  std::vector<Card> identities_;
  std::map<int, std::pair<IncidentReport, Instant>>
      fatal_xids_;  ///< So that a flood of harmless ones cannot hide one.
};

}  // namespace wattlap
