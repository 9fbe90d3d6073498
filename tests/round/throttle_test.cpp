// When a throttle share may be published, and what follows from it.
#include <gmock/gmock.h>

#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

using testing::HasSubstr;

TEST(ThrottleShare, IsTicksSummedOverWindowsAndNeedsEveryWindow) {
  ScriptedRound round;
  const std::vector cards{working(4, 700), working(5, 700)};
  round.window({{4, ticks(0, 0)}, {5, ticks(0, 0)}}, {{4, ticks(1000, 900)}, {5, ticks(1000, 900)}}, cards);
  round.window({{4, {}}, {5, ticks(5000, 4000)}}, {{4, {}}, {5, ticks(6000, 4100)}}, cards);
  EXPECT_EQ(round.card(4).power_throttle_fraction, std::nullopt);
  EXPECT_EQ(round.card(4).windows_read, 1);
  EXPECT_EQ(round.card(5).power_throttle_fraction, 0.5);
  EXPECT_EQ(round.card(5).windows_read, 2);
  EXPECT_EQ(round.report().power_throttled_gpus, std::vector{5});
  EXPECT_EQ(round.report().windows.at(0).power_throttle_fraction, 0.9);
  EXPECT_EQ(round.report().windows.at(1).power_throttle_fraction, std::nullopt);
}

struct SpoiledWindow {
  const char* name;
  CountersByCard opening;
  CountersByCard closing;
};

class SpoiledSecondWindow : public testing::TestWithParam<SpoiledWindow> {};

TEST_P(SpoiledSecondWindow, LeavesTheShareUnread) {
  ScriptedRound round;
  round.window({{0, ticks(0, 0)}}, {{0, ticks(1000, 900)}});
  round.window(GetParam().opening, GetParam().closing);
  round.window({{0, ticks(8000, 1000)}}, {{0, ticks(9000, 1900)}});
  const CardReport card = round.card();
  EXPECT_EQ(card.windows_read, 2);
  EXPECT_EQ(card.power_throttle_fraction, std::nullopt);
  EXPECT_FALSE(card.power_throttle_bounds);
  EXPECT_FALSE(card.ticks);
  EXPECT_EQ(card.limiter, std::nullopt);
  EXPECT_EQ(card.avg_power_w, 700);
  EXPECT_TRUE(round.report().power_throttled_gpus.empty());
  EXPECT_THAT(round.message("throttle_unread"), HasSubstr("2 of 3 windows"));
}

INSTANTIATE_TEST_SUITE_P(
    RuleOne, SpoiledSecondWindow,
    testing::ValuesIn(std::vector<SpoiledWindow>{
        {"OpeningReadFailed", {}, {{0, ticks(3000, 950)}}},
        {"ClosingReadFailed", {{0, ticks(2000, 900)}}, {}},
        {"MissingAtOpening", {{1, ticks(1, 0)}}, {{0, ticks(3000, 950)}}},
        {"MissingAtClosing", {{0, ticks(2000, 900)}}, {{1, ticks(1, 0)}}},
        {"MissingAtBothEnds", {{1, ticks(1, 0)}}, {{1, ticks(2, 0)}}},
        {"NoLimitedTicks", {{0, {.ticks = 2000}}}, {{0, ticks(3000, 950)}}},
        {"NoTicks", {{0, ticks(2000, 900)}}, {{0, {.limited_ticks = {950}}}}},
        {"Reset", {{0, ticks(2000, 900)}}, {{0, ticks(400, 100)}}},
        {"Stall", {{0, ticks(2000, 900)}}, {{0, ticks(2000, 900)}}},
        {"LimitedTicksFell", {{0, ticks(2000, 900)}}, {{0, ticks(3000, 899)}}},
        {"LimitedTicksOutranTicks", {{0, ticks(2000, 900)}}, {{0, ticks(3000, 1901)}}},
        {"WrapOfUnknownWidth", {{0, ticks(4'294'967'000, 900)}}, {{0, ticks(200, 950)}}}}),
    [](const auto& each) { return std::string(each.param.name); });

TEST(ThrottleShare, IsUnreadWithNoWindowAtAll) {
  ScriptedRound round;
  round.enter(Phase::boot, 0);
  round.samples(0, 5, {working(0, 700)});
  round.enter(std::nullopt, 6);
  EXPECT_EQ(round.card().power_throttle_fraction, std::nullopt);
  EXPECT_EQ(round.codes(), std::set<std::string>{"no_window"});
}

TEST(ThrottleShare, TooFewTicksForTheTimeAreAStall) {
  const auto usual = [](std::uint64_t all) {
    Counters counters = ticks(all, 0);
    counters.usual_ticks_per_sec = 1000;
    return counters;
  };
  ScriptedRound pair;
  pair.window({{0, usual(0)}, {1, usual(0)}}, {{0, usual(10'000)}, {1, usual(2000)}});
  EXPECT_EQ(pair.card(0).power_throttle_fraction, 0);
  EXPECT_EQ(pair.card(1).power_throttle_fraction, std::nullopt);

  ScriptedRound brief;
  brief.open(0, {{0, usual(0)}, {1, usual(0)}, {2, usual(0)}});
  brief.sample(0.2, {working(0, 700), working(1, 700), working(2, 700)});
  brief.close(0.5, {{0, usual(500)}, {1, usual(350)}, {2, usual(490)}});
  EXPECT_EQ(brief.card(1).power_throttle_fraction, std::nullopt);
  EXPECT_EQ(brief.card(2).power_throttle_fraction, 0);

  ScriptedRound alone;
  alone.window({{0, usual(0)}}, {{0, usual(2000)}});
  EXPECT_EQ(alone.card().power_throttle_fraction, std::nullopt);
}

TEST(Limiter, IsUnreadWhenSlowReadsMayHaveDilutedTheShareBelowTheThreshold) {
  ScriptedRound round;
  round.enter(Phase::measured, 1, ScriptedRound::edge(0, 1, {{0, ticks(0, 0)}}));
  round.sample(1.5, {working(0, 1400, 2390)});
  round.enter(std::nullopt, 2, ScriptedRound::edge(2, 3, {{0, ticks(2000, 160)}}));
  EXPECT_EQ(round.card().limiter, std::nullopt);
  EXPECT_TRUE(round.codes().contains("throttle_undecided"));
}

TEST(ThrottleShare, ACounterThatMovesInStepsMayRunOneStepAhead) {
  const auto share_after = [](std::uint64_t limited) {
    Counters closing = ticks(1000, limited);
    closing.step_ticks = 100;
    ScriptedRound round;
    round.window({{0, ticks(0, 0)}}, {{0, closing}});
    return round.card().power_throttle_fraction;
  };
  EXPECT_EQ(share_after(1100), 1);
  EXPECT_EQ(share_after(1101), std::nullopt);
}

TEST(ThrottleShare, BridgesAWrapOnlyIfTheChangeFitsTheTime) {
  const auto share_after = [](std::uint64_t first_ticks) {
    Counters closing = ticks(200, 348);
    closing.tick_width = CounterWidth{32, 2000};
    ScriptedRound round;
    round.window({{0, ticks(first_ticks, 100)}}, {{0, closing}});
    return round.card().power_throttle_fraction;
  };
  EXPECT_EQ(share_after(4'294'967'000), 0.5);
  EXPECT_EQ(share_after(4'000'000'000), std::nullopt) << "a reset";
}

TEST(ThrottleShare, IsBoundedByTheTimeThatItsReadsTook) {
  ScriptedRound waited;
  waited.enter(Phase::measured, 1, ScriptedRound::edge(0, 1, {{0, ticks(0, 0)}}));
  waited.enter(std::nullopt, 9, ScriptedRound::edge(9, 10, {{0, ticks(9000, 4500)}}));
  // Of at most 10 s counted, half were limited; 2 s of them may lie outside the 8 s window.
  EXPECT_EQ(waited.card().power_throttle_bounds->low, 0.375);
  EXPECT_EQ(waited.card().power_throttle_bounds->high, 0.625);
  EXPECT_EQ(waited.report().edge_uncertainty_sec, 2);
  EXPECT_EQ(waited.card().power_throttle_fraction, std::nullopt);
  EXPECT_EQ(std::pair(waited.card().ticks->total, waited.card().ticks->power), std::pair(9000L, 4500L));
  EXPECT_EQ(waited.card().limiter, "power");
  EXPECT_THAT(waited.message("edge_uncertainty"), HasSubstr("must last 40.0 s"));

  ScriptedRound unwaited;
  unwaited.enter(Phase::measured, 0, ScriptedRound::edge(0, 2, {{0, ticks(0, 0)}}));
  unwaited.enter(std::nullopt, 10, ScriptedRound::edge(10, 10, {{0, ticks(8000, 0)}}));
  // The first 2 s may have gone uncounted, and all of them limited.
  EXPECT_EQ(unwaited.card().power_throttle_bounds->high, 0.2);
}

std::optional<std::string> limiter(std::uint64_t by_power, std::uint64_t by_heat, const CardSample& sample) {
  ScriptedRound round;
  round.window({{0, ticks(0, 0)}}, {{0, ticks(1000, by_power, by_heat)}}, {sample});
  return round.card().limiter;
}

TEST(Limiter, IsTheLargerShareThenTheClock) {
  EXPECT_EQ(limiter(100, 0, working(0, 700)), "power");
  EXPECT_EQ(limiter(300, 400, working(0, 700)), "thermal");
  EXPECT_EQ(limiter(99, 99, working(0, 700, 2328)), "clock");
  EXPECT_EQ(limiter(99, 99, working(0, 700, 2327)), "none");
  EXPECT_EQ(limiter(0, 0, working(0, 230, 38)), "none");
  EXPECT_EQ(limiter(0, 0, {.gpu = 0, .power_w = 700}), std::nullopt) << "no clock";
  EXPECT_EQ(limiter(500, 1001, working(0, 700)), std::nullopt) << "heat might be the larger";
}

TEST(ThrottledCards, AreNamedInOneWarningWithShareAndClock) {
  ScriptedRound round;
  const CardSample idle{.gpu = 2, .power_w = 230, .gpu_busy_fraction = 0.0, .vram_fraction = 0.0};
  round.window({{0, ticks(0, 0)}, {1, ticks(0, 0)}, {2, ticks(0, 0)}},
               {{0, ticks(1000, 999)}, {1, ticks(1000, 100)}, {2, ticks(1000, 999)}},
               {working(0, 700, 950), {.gpu = 1, .power_w = 700, .vram_fraction = 0.5}, idle});
  EXPECT_EQ(round.report().power_throttled_gpus, (std::vector{0, 1}));
  EXPECT_THAT(round.message("power_throttled"),
              testing::EndsWith("card 0 99.9% at 950 MHz, card 1 10.0% at unread"));
}

}  // namespace
}  // namespace wattlap
