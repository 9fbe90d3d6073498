#pragma once

#include "device/health_reader.hpp"

namespace wattlap {

/// All that is known of one card at one moment.
struct CardObservation {
  int gpu = 0;
  std::string model;
  std::optional<std::string> silent;  ///< Why it did not answer, when the source itself did.
  std::optional<CardSample> sample;
  ErrorCounts errors;
  PerCause<std::optional<double>> throttled_sec;  ///< Running totals.
  std::optional<double> power_throttle_share;     ///< Lately. Only the daemon knows it.
  HealthReadings health;
  std::optional<double> most_lanes_of_its_model;
  std::optional<int> most_links_of_its_model;  ///< That are up, on any card of the node.

  std::optional<std::string> lost() const { return health.lost ? health.lost : silent; }
};

struct Observation {
  Instant at;
  std::vector<CardObservation> cards;

  /// Null if it has no such card.
  const CardObservation* find(int gpu) const;
};

constexpr const char* kBlockedInDriver = "a read is blocked in the driver";

/// Copies a card's readings out of the node's, with the best links that any card of its model has.
void add_health_readings(const std::vector<Card>& node, const std::map<int, HealthReadings>& readings,
                         CardObservation& card);

/// What it means that a sample lacks a card. Nothing if that tells nothing of the card: the source is
/// at fault, or the firmware had nothing new.
std::optional<std::string> why_silent(const Source& source, const Result<void>& outcome, const Sample& sample,
                                      int gpu);

}  // namespace wattlap
