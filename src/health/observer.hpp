#pragma once

#include "health/observation.hpp"
#include "launch/run_options.hpp"
#include "launch/signals.hpp"

namespace wattlap {

/// Observes cards through a source of its own, for a command that has no daemon to ask.
class HealthObserver {
 public:
  /// Fails as kNoAnswer if the source shows no card.
  static Result<HealthObserver> open(const RunOptions& options, const SignalInbox& signals);

  Observation observe();

  /// On the whole node, in scope or not.
  std::size_t cards_found() const { return cards_found_; }

 private:
  void add_throttling(const EdgeRead& edge, CardObservation& card);

  std::unique_ptr<Source> source_;
  std::unique_ptr<HealthReader> reader_;
  std::vector<Card> cards_;
  std::size_t cards_found_ = 0;
  std::optional<EdgeRead> first_edge_;
};

}  // namespace wattlap
