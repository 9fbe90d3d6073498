#pragma once

#include <functional>

#include "health/observer.hpp"
#include "launch/round_part.hpp"

namespace wattlap {

/// `--health`: refuses a round on a failing card, and judges the cards over the round.
class RoundHealth final : public RoundPart {
 public:
  /// What a daemon has seen lately, such as an XID, if there is one to ask.
  using AskDaemon = std::function<std::optional<HealthReport>(const CardOptions&)>;

  RoundHealth(const SignalInbox& signals, std::size_t cards_expected, AskDaemon ask_daemon)
      : signals_(signals), cards_expected_(cards_expected), ask_daemon_(std::move(ask_daemon)) {}

  Result<void> prepare(const RoundOutline& round) override;
  void begin() override;
  void end() override;
  void add_to(Report& report) const override;

 private:
  const SignalInbox& signals_;
  std::size_t cards_expected_;
  AskDaemon ask_daemon_;
  std::optional<HealthObserver> observer_;
  Observation first_;
  HealthReport health_;
  HealthReport meanwhile_;  ///< Only the looking thread's, until that has ended.
  Duration query_timeout_{};
  std::optional<Feed> looks_;
};

}  // namespace wattlap
