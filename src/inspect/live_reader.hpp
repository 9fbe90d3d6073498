#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/selection.hpp"
#include "device/source.hpp"

namespace wattlap {

struct LiveCard {
  CardSample sample;                        ///< Empty but for the number, if the card did not answer.
  std::optional<double> throttle_fraction;  ///< Since the reading before.
};

struct LiveReading {
  double time_unix = 0;
  std::vector<LiveCard> cards;
  std::optional<std::string> error;
};

/// Reads the cards in scope, again and again, for `wattlap watch`.
class LiveReader {
 public:
  LiveReader(Source& source, Scope scope, EdgeRead first_edge)
      : source_(source), scope_(std::move(scope)), edge_(std::move(first_edge)) {}

  LiveReading read(const PollFlag& cancel);

 private:
  Source& source_;
  Scope scope_;
  EdgeRead edge_;
};

}  // namespace wattlap
