#pragma once

#include <functional>

#include "base/ticker.hpp"
#include "health/observer.hpp"
#include "launch/round_part.hpp"

namespace wattlap {

/// `--health`: refuses a round on a failing card, and judges the cards over the round.
class RoundHealth final : public RoundPart {
 public:
  /// What a daemon has seen lately, such as an XID, if there is one to ask.
  using Hearsay = std::function<std::optional<HealthReport>(const RunOptions&)>;

  RoundHealth(const SignalInbox& signals, std::size_t cards_expected, Hearsay hearsay)
      : signals_(signals), cards_expected_(cards_expected), hearsay_(std::move(hearsay)) {}

  Result<void> prepare(RunOptions& round) override;
  void begin() override;
  void end() override;
  void add_to(Report& report) const override;

 private:
  const SignalInbox& signals_;
  std::size_t cards_expected_;
  Hearsay hearsay_;
  std::optional<HealthObserver> observer_;
  Observation first_;
  HealthReport health_;
  HealthReport meanwhile_;  ///< Only the looking thread's, until that has ended.
  std::optional<Ticker> looks_;
};

}  // namespace wattlap
