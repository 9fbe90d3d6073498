#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/metrics.hpp"
#include "device/selection.hpp"
#include "telemetry/feed.hpp"

namespace wattlap {

struct LiveCard {
  CardSample sample;                        ///< Empty but for the number, if the card did not answer.
  std::optional<double> throttle_fraction;  ///< Since the reading before.
};

/// A card's figures as plain numbers: one for each of `watch`'s readings, and its throttle share. NaN is
/// unread.
using PackedCard = std::array<float, kMetricsFor<Metric::kInWatch>.size() + 1>;

PackedCard pack(const LiveCard& card);
LiveCard unpack(const PackedCard& packed);

struct LiveReading {
  double time_unix = 0;
  std::vector<LiveCard> cards;
  std::optional<std::string> error;
};

/// Turns a feed's snapshots into readings of the cards in scope, for `wattlap watch`.
class LiveReader {
 public:
  LiveReader(Scope scope, EdgeRead first_edge) : scope_(std::move(scope)), edge_(std::move(first_edge)) {}

  LiveReading read(Snapshot snapshot);

 private:
  Scope scope_;
  EdgeRead edge_;
};

}  // namespace wattlap
