#pragma once

#include "health/observer.hpp"
#include "launch/round_part.hpp"

namespace wattlap {

/// `--health`: refuses a round on a failing card, and judges the cards over the round.
class RoundHealth final : public RoundPart {
 public:
  explicit RoundHealth(const SignalInbox& signals) : signals_(signals) {}

  Result<void> prepare(RunOptions& round) override;
  void end() override;
  void add_to(Report& report) const override;

 private:
  const SignalInbox& signals_;
  std::optional<HealthObserver> observer_;
  Observation first_;
  HealthReport health_;
};

}  // namespace wattlap
