#pragma once

#include <set>

#include "health/observation.hpp"
#include "launch/run_options.hpp"
#include "launch/signals.hpp"
#include "telemetry/feed.hpp"

namespace wattlap {

/// Observes cards through a source of its own, for a command that has no daemon to ask.
class HealthObserver {
 public:
  /// Fails as kNoAnswer if the source shows no card.
  static Result<HealthObserver> open(const CardOptions& options, const SignalInbox& signals);

  /// Reads the cards now.
  Observation observe();

  /// For a feed to read them instead: from what, what to ask for, and what its snapshots show.
  Source& source() const { return *source_; }
  SnapshotRequest request() const;
  Observation observation_of(const Snapshot& snapshot);

  /// On the whole node, in scope or not.
  std::size_t cards_found() const { return node_.size(); }

 private:
  void add_throttling(const EdgeRead& edge, CardObservation& card);

  std::unique_ptr<Source> source_;
  std::unique_ptr<HealthReader> reader_;
  std::vector<Card> cards_;
  std::vector<Card> node_;
  std::set<int> have_answered_;
  std::optional<EdgeRead> first_edge_;
};

}  // namespace wattlap
