// Power, clocks, energy and which cards served.
#include <gmock/gmock.h>

#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

using Numbers = std::vector<int>;
using testing::HasSubstr;

CardSample card(int gpu, std::optional<double> watts, std::optional<double> vram,
                std::optional<double> busy) {
  return {.gpu = gpu, .power_w = watts, .gpu_busy_fraction = busy, .vram_fraction = vram};
}

TEST(Samples, CountOnlyIfReadInsideOneWindow) {
  ScriptedRound round;
  round.enter(Phase::warmup, 0);
  round.sample(0, {working(0, 100)});
  round.open(1);
  round.sample(0.85, {working(0, 999)}, 0.2);
  round.sample(1.5, {working(0, 690, 1000)});
  round.sample(2.5, {working(0, 701, 1001)});
  round.close(3);
  round.sample(2.95, {working(0, 999)}, 0.2);
  round.enter(std::nullopt, 4);
  const Report report = round.report();
  EXPECT_EQ(report.samples, 2);
  EXPECT_EQ(report.avg_power_w, 695.5);
  EXPECT_EQ(report.max_power_w, 701);
  EXPECT_EQ(round.card().sclk_mean_mhz, 1000.5);
  EXPECT_EQ(report.phases.at("warmup").total_power_w, 100);
  EXPECT_EQ(report.phases.at("finished").total_power_w, std::nullopt);
}

TEST(Samples, ThatWereDueAndNeverCameAreNotFilledIn) {
  const auto card_sampled_until = [](int last) {
    ScriptedRound round;
    round.open(0);
    for (int step = 1; step <= last; ++step) {
      round.state->add_sample({.span = {at(step / 50.0), at(step / 50.0)},
                               .cards = {working(0, 700)},
                               .interval = from_seconds(0.1),
                               .pace = from_seconds(0.02),
                               .direct = true});
    }
    round.close(1.5);
    return round.card();
  };
  EXPECT_EQ(card_sampled_until(74).energy_j, 1050);
  const CardReport cut = card_sampled_until(55);
  EXPECT_EQ(std::tuple(cut.energy_j, cut.avg_power_w, cut.sclk_mean_mhz),
            std::tuple(Figure(), Figure(), Figure()));
}

TEST(Samples, AGapMustPassAllThreeLimitsToSpoilTheFigures) {
  const auto mean_with_gap = [](double gap, double interval, double read_time) {
    ScriptedRound round;
    round.context.interval = from_seconds(interval);
    round.open(0);
    round.sample(0, {working(0, 700)}, read_time);
    round.sample(gap, {working(0, 700)}, read_time);
    round.close(gap + read_time);
    return round.card().avg_power_w;
  };
  EXPECT_EQ(mean_with_gap(2.9, 0.1, 0), 700);
  EXPECT_EQ(mean_with_gap(3.1, 0.1, 0), std::nullopt);
  EXPECT_EQ(mean_with_gap(5.9, 2, 0), 700);
  EXPECT_EQ(mean_with_gap(6.1, 2, 0), std::nullopt);
  EXPECT_EQ(mean_with_gap(8, 2, 3), 700);
  EXPECT_EQ(mean_with_gap(10, 2, 3), std::nullopt);
}

TEST(Samples, ACardThatVanishesLeavesTheTotalsUnread) {
  ScriptedRound round;
  round.open(0);
  round.samples(0, 4, {working(0, 700), working(1, 700)});
  round.samples(5, 9, {working(0, 700)});
  round.close(10);
  const Report report = round.report();
  EXPECT_EQ(report.serving_gpus, Numbers{0});
  EXPECT_EQ(report.unread_gpus, Numbers{1});
  for (const Figure figure : {report.avg_power_w, report.max_power_w, report.total_power_w, report.energy_j,
                              round.card(1).sclk_mean_mhz, round.card(1).peak_vram_fraction}) {
    EXPECT_EQ(figure, std::nullopt);
  }
  EXPECT_THAT(round.message("card_unread"), HasSubstr("gap of 6.00 s"));
}

TEST(Clocks, SleepIsNoGapAndALimitThatMovedIsUnread) {
  ScriptedRound round;
  round.open(0);
  round.samples(0, 8, {working(0, 230, 38, 2400)});
  round.sample(9, {working(0, 700, 1500, 1500)});
  round.close(10);
  EXPECT_EQ(round.card().sclk_mean_mhz, 1500);
  EXPECT_EQ(round.card().sclk_max_mhz, std::nullopt);
  EXPECT_TRUE(round.codes().contains("clock_limit_changed"));
}

TEST(Serving, ByVramOrActivityAndTheMeanIsPerCard) {
  ScriptedRound round;
  round.window({}, {},
               {card(0, 700, 0.1, 0.05), card(1, 500, 0.0, 0.1), card(2, 230, 0.099, 0.09),
                card(3, std::nullopt, 0.0, 0.0)});
  const Report report = round.report();
  EXPECT_EQ(report.serving_gpus, (Numbers{0, 1}));
  EXPECT_EQ(report.unread_gpus, Numbers{});
  EXPECT_EQ(report.avg_power_w, 600);
  EXPECT_EQ(report.total_power_w, 1200);
}

TEST(Serving, ACardThatCannotBeRuledOutIsUnread) {
  ScriptedRound round;
  round.context.scope.cards = {{.partitions = {{.number = 3}}}};
  round.window({}, {}, {working(0, 700), working(1, std::nullopt), card(2, 700, std::nullopt, std::nullopt)});
  EXPECT_EQ(round.report().serving_gpus, Numbers{0});
  EXPECT_EQ(round.report().unread_gpus, (Numbers{1, 2, 3}));
  EXPECT_EQ(round.report().avg_power_w, std::nullopt);
}

TEST(Serving, ANamedCardServesAndABusyOneOutsideTheScopeIsPointedOut) {
  ScriptedRound round;
  round.context.scope = {.cards = {{.partitions = {{.number = 0}}}}, .named = true};
  round.window({}, {}, {card(0, 230, 0.0, 0.0), working(1, 700)});
  EXPECT_EQ(round.report().total_power_w, 230);
  EXPECT_EQ(round.report().per_gpu.size(), 1U);
  EXPECT_THAT(round.message("other_card_busy"), HasSubstr("card 0 stayed idle while card 1"));
}

TEST(Serving, NoCardIsRuledInWhenMoreWorkThanAnUnmappedMaskLeaves) {
  ScriptedRound round;
  round.context.scope.serving_at_most = 1;
  round.window({}, {}, {working(0, 700), working(1, 700)});
  EXPECT_EQ(round.report().unread_gpus, (Numbers{0, 1}));
  EXPECT_THAT(round.message("card_unread"), HasSubstr("another job's"));
}

/// Ten samples of 700 W in 10 s, with the counter rising by `joules`.
ScriptedRound round_counting(double joules) {
  ScriptedRound round;
  round.window({{0, energy(1e6)}}, {{0, energy(1e6 + joules)}});
  return round;
}

TEST(Energy, ComesFromTheCounterIfTheSamplesBearItOut) {
  const ScriptedRound close = round_counting(7100);
  EXPECT_EQ(close.card().energy_j, 7100);
  EXPECT_EQ(close.card().energy_method, "counter");
  EXPECT_EQ(close.card().energy_integrated_j, 7000);

  for (const double joules : {3400.0, 6000.0, 8000.0, 14'100.0}) {
    const ScriptedRound far = round_counting(joules);
    for (const Figure figure : {far.card().energy_j, far.card().energy_counter_j, far.card().avg_power_w})
      EXPECT_EQ(figure, std::nullopt) << joules;
    EXPECT_THAT(far.message("energy_mismatch"), HasSubstr("against 7.00 kJ"));
  }
}

TEST(Energy, IsIntegratedWhenTheCounterIsInAnotherUnitFrozenOrFalling) {
  for (const double joules : {107.0, 7e6, 0.0, -213.0}) {
    EXPECT_EQ(round_counting(joules).card().energy_j, 7000) << joules;
    EXPECT_EQ(round_counting(joules).card().energy_method, "integrated") << joules;
    EXPECT_EQ(round_counting(joules).report().windows.at(0).energy_j, 7000) << joules;
  }
  EXPECT_TRUE(round_counting(107).codes().contains("energy_counter_rejected"));
}

TEST(Energy, ACounterInAnotherUnitIsNotBelievedEvenOnOneSample) {
  ScriptedRound round;
  round.open(0, {{0, energy(1)}});
  round.sample(1, {working(0, 250)});
  round.close(2, {{0, energy(2)}});
  EXPECT_EQ(round.card().energy_j, std::nullopt);
  EXPECT_THAT(round.message("energy_unread"), HasSubstr("cannot have drawn"));
}

TEST(Samples, TooFewToPinDownAMeanGiveNone) {
  const auto mean_of = [](int samples) {
    ScriptedRound round;
    round.open(0);
    for (int time = 0; time < samples; ++time)
      round.sample(time + 0.5, {working(0, time % 2 == 0 ? 600 : 800)});
    round.close(samples);
    EXPECT_EQ(round.report().serving_gpus, Numbers{0});
    return round.card().avg_power_w;
  };
  EXPECT_EQ(mean_of(1), std::nullopt);
  EXPECT_EQ(mean_of(10), std::nullopt);
  EXPECT_EQ(mean_of(400), 700);
}

TEST(Samples, LongWindowsDoNotStandInForManyShortOnesThatHeldNone) {
  ScriptedRound round;
  round.window({}, {}, {working(0, 230)});
  for (int start = 20; start < 26; ++start) {
    round.open(start);
    round.close(start + 0.25);
  }
  EXPECT_EQ(round.card().avg_power_w, std::nullopt);
  EXPECT_THAT(round.message("no_samples"), HasSubstr("1.50 s of the measured 11.5 s"));
}

TEST(Energy, NeedsTightEdgesOrThreeSamples) {
  const auto energy_of = [](int samples) {
    ScriptedRound round;
    round.enter(Phase::measured, 1, ScriptedRound::edge(0, 1, {{0, energy(1)}}));
    round.samples(2, 1 + samples, {working(0, 300)});
    round.enter(std::nullopt, 5, ScriptedRound::edge(5, 6, {{0, energy(1500)}}));
    return round.card().energy_j;
  };
  EXPECT_EQ(energy_of(2), std::nullopt);
  EXPECT_EQ(energy_of(3), 1200);
}

TEST(Energy, LeavesOutTheTimeBetweenWindowsAndGivesJoulesForEachUnit) {
  ScriptedRound round;
  round.window({{0, energy(1000)}}, {{0, energy(8000)}});
  round.window({{0, energy(50'000)}}, {{0, energy(57'000)}});
  round.state->ledger().add_total(Origin::option, {.work = {{"tokens", 3500}, {"failures", 0}}});
  const Report report = round.report();
  EXPECT_EQ(report.measured_sec, 20);
  EXPECT_EQ(report.energy_j, 14'000);
  EXPECT_EQ(report.joules_per.at("tokens"), 4);
  EXPECT_EQ(report.per_second.at("tokens"), 175);
  EXPECT_EQ(report.joules_per.at("failures"), std::nullopt);
}

TEST(ActiveRegion, RunsFromTheFirstBusySampleToTheLastInAnyPhase) {
  ScriptedRound round;
  round.enter(Phase::boot, 0);
  round.sample(1, {card(0, 100, 0.5, 0.049)});
  round.sample(2, {card(0, 400, 0.5, 0.05)});
  round.open(2.5);
  round.sample(3, {card(0, 200, 0.5, 0.0)});
  round.sample(4, {card(0, 600, 0.5, 1.0)});
  round.sample(5, {card(0, 100, 0.5, 0.0)});
  round.close(6);
  const CardReport figures = round.card();
  EXPECT_EQ(figures.active_region->start_sec, 2);
  EXPECT_EQ(figures.active_region->stop_sec, 4);
  EXPECT_EQ(figures.active_region->energy_j, std::nullopt) << "three such samples pin nothing down";
  EXPECT_FALSE(figures.stats.at("power_w"));
  EXPECT_EQ(figures.max_power_w, 600);
  EXPECT_EQ(figures.stats.at("gpu_busy_fraction")->mean, 0.2857) << "one second in three and a half";
  EXPECT_FALSE(figures.stats.at("hotspot_c"));
}

TEST(NodeLimit, HoldsFrom99PercentOfItself) {
  ScriptedRound round;
  round.open(0, {{0, ticks(0, 0)}});
  double time = 0.25;
  for (const double watts : {9899.0, 9900.0, 10'050.0, 5000.0}) {
    round.state->add_sample({{at(time), at(time)}, {working(0, 700)}, {true, watts, 10'000}});
    time += 0.5;
  }
  round.close(2, {{0, ticks(2000, 0)}});
  EXPECT_EQ(round.report().node->limited_fraction, 0.5);
  EXPECT_EQ(round.card().limiter, "node_power");
}

TEST(Windows, OnlyTheFirstThousandAreListedButAllAreSummed) {
  ScriptedRound round;
  for (std::uint64_t window = 0; window < 1200; ++window)
    round.window({{0, ticks(1 + 20 * window, 0)}}, {{0, ticks(11 + 20 * window, window < 1000 ? 0 : 6)}});
  const Report report = round.report();
  EXPECT_EQ(report.windows.size(), 1000U);
  EXPECT_EQ(report.windows_total, 1200);
  EXPECT_EQ(report.per_gpu.at(0).power_throttle_fraction, 0.1);
}

TEST(Heat, IsWarnedOfWhileItStillClimbs) {
  const auto round_at = [](double degrees_per_sec) {
    ScriptedRound round;
    round.open(0);
    for (int time = 0; time <= 60; ++time) {
      CardSample sample = working(0, 700);
      sample.hotspot_c = 50 + degrees_per_sec * time + 8 * (time % 2);
      round.sample(time, {sample});
    }
    round.close(60);
    return round;
  };
  EXPECT_THAT(round_at(0.25).message("still_warming"), HasSubstr("by up to 15 °C"));
  EXPECT_FALSE(round_at(0.15).codes().contains("still_warming"));
}

}  // namespace
}  // namespace wattlap
