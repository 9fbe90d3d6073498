// Counters that stand still between a window's edges.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

/// For a time in the window, how many milliseconds a counter has counted.
using Counted = std::function<int(int)>;

Counted in_steps_of(int step_ms) {
  return [=](int ms) { return ms - ms % step_ms; };
}

Counted stalled(int from_ms, int to_ms) {
  return [=](int ms) { return ms - std::clamp(ms - from_ms, 0, to_ms - from_ms); };
}

/// Ten seconds of a card that is always throttled, at 700 W.
ScriptedRound round_with(const Counted& energy_ms, const Counted& throttle_ms, bool host_ticks = false,
                         int interval_ms = 10) {
  const auto counters = [&](int ms) {
    const auto count = [](int value) { return static_cast<std::uint64_t>(value) + 1000; };
    const std::uint64_t tick = host_ticks ? 1'000'000 : 1;
    Counters read = ticks(tick * count(host_ticks ? ms : throttle_ms(ms)), tick * count(throttle_ms(ms)));
    read.step_ticks = host_ticks ? 100 * tick : 0;
    read.energy_uj = 700'000 * count(energy_ms(ms));
    return read;
  };
  ScriptedRound round;
  round.open(0, {{0, counters(0)}});
  for (int ms = 0; ms < 10'000; ms += interval_ms) {
    round.recorder.on_sample(
        {.span = {at(ms / 1e3), at(ms / 1e3)}, .cards = {working(0, 700)}, .counters = {{0, counters(ms)}}});
  }
  round.close(10, {{0, counters(10'000)}});
  return round;
}

TEST(Stall, CountersThatMoveInStepsAreSound) {
  for (const int step_ms : {1, 20, 100, 500}) {
    for (const bool host_ticks : {false, true}) {
      const CardReport card = round_with(in_steps_of(step_ms), in_steps_of(step_ms), host_ticks).card();
      EXPECT_EQ(card.energy_counter_j, 7000) << step_ms;
      EXPECT_EQ(card.power_throttle_fraction, 1) << step_ms;
    }
  }
}

TEST(Stall, AnEnergyCounterThatLostTimeGivesWayToTheSamples) {
  for (const int from_ms : {0, 4000, 9700}) {
    const ScriptedRound round = round_with(stalled(from_ms, from_ms + 300), in_steps_of(1));
    EXPECT_EQ(round.card().energy_j, 7000) << from_ms;
    EXPECT_EQ(round.card().power_throttle_fraction, 1);
    EXPECT_THAT(round.message("energy_integrated"), testing::HasSubstr("stood still"));
  }
}

TEST(Stall, ThrottleCountersThatStoodWithItAreUnread) {
  for (const bool host_ticks : {false, true}) {
    const ScriptedRound round = round_with(stalled(4000, 4300), stalled(4000, 4300), host_ticks);
    EXPECT_EQ(round.card().energy_j, 7000);
    EXPECT_EQ(round.card().power_throttle_fraction, std::nullopt);
    EXPECT_TRUE(round.codes().contains("throttle_unread"));
  }
}

TEST(Stall, IsFoundThoughNoTwoReadingsAreAlike) {
  for (const bool host_ticks : {false, true}) {
    const CardReport card = round_with(stalled(4200, 5800), stalled(4200, 5800), host_ticks, 1000).card();
    EXPECT_EQ(card.energy_j, 7000);
    EXPECT_EQ(card.power_throttle_fraction, std::nullopt);
  }
}

TEST(Stall, AMomentsLossCostsNoFigure) {
  const CardReport card = round_with(stalled(4000, 4100), stalled(4000, 4100)).card();
  EXPECT_EQ(card.energy_j, 6930);
  EXPECT_EQ(card.power_throttle_fraction, 1);
}

TEST(Stall, EnergyThatIsMissingWidensAShareWithNoTicksOfItsOwn) {
  const Counted slow = [](int ms) { return ms * 8 / 10; };
  const CardReport card = round_with(slow, slow, true).card();
  EXPECT_EQ(card.power_throttle_fraction, 0.8);
  EXPECT_EQ(card.power_throttle_bounds.value().high, 1);
}

}  // namespace
}  // namespace wattlap
