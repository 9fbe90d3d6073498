#include "telemetry/counter_track.hpp"

#include <gmock/gmock.h>

#include "support/random_card.hpp"

namespace wattlap {
namespace {

using testing::DoubleNear;

/// The readings of a window from `from_ms` to `to_ms`, and of the moments around it.
CounterTrack track_of(const ModelCard& card, int from_ms, int to_ms, bool thinned = false) {
  CounterTrack track;
  const auto sample = [&](int from, int to, bool dense) {
    for (const int ms : ModelCard::sample_times(from, to, dense)) {
      const Sample read = card.sample(ms, ms % 3);
      for (const CardSample& each : read.cards) track.add_sample(each, read, std::chrono::seconds(3));
      for (const auto& [gpu, counters] : read.counters) track.add_counters(counters, read.span);
      if (thinned && dense) track.merge_between(at(from / 1e3), read.span.began);
    }
  };
  sample(0, from_ms, false);
  track.add_edge(card.edge(from_ms), 0);
  sample(from_ms, to_ms, true);
  track.add_edge(card.edge(to_ms), 0);
  sample(to_ms, std::min(to_ms + 250, card.length_ms()), false);
  return track;
}

struct Judged {
  EnergyChange energy;
  std::optional<double> share;

  std::optional<double> joules() const {
    return energy.best && energy.best->is_within(tolerance::kEnergy) ? std::optional(energy.best->value)
                                                                     : std::nullopt;
  }
};

/// A window from 1 s on, with the card at its cap throughout.
Judged judged(ModelCard card, int window_ms = 10'000, double watts = 700) {
  card.run(window_ms + 2000, watts);
  const CounterTrack track = track_of(card, 1000, 1000 + window_ms);
  const auto throttle = track.throttle_between(at(1), at(1 + window_ms / 1e3));
  return {track.energy_between(at(1), at(1 + window_ms / 1e3)),
          throttle ? throttle->share(kPowerCause) : std::nullopt};
}

TEST(CounterTrack, CountersThatMoveInStepsAreSound) {
  for (const int step_ms : {1, 20, 100}) {
    for (const bool host_ticks : {false, true}) {
      ModelCard card{};
      card.step_ms = step_ms;
      card.host_ticks = host_ticks;
      const Judged window = judged(card);
      EXPECT_TRUE(window.energy.by_counter) << step_ms;
      EXPECT_THAT(window.joules().value(), DoubleNear(7000, 70)) << step_ms;
      EXPECT_GT(window.share, 0.99) << step_ms;
    }
  }
}

TEST(CounterTrack, AnEnergyCounterThatFrozeGivesWayToTheSamples) {
  for (const int from_ms : {1000, 1100, 1160}) {
    ModelCard card{};
    card.frozen_energy = {from_ms, from_ms + 40};
    const Judged window = judged(card, 200);
    EXPECT_THAT(window.joules().value(), DoubleNear(140, 0.01)) << from_ms;
    EXPECT_FALSE(window.energy.by_counter);
    EXPECT_EQ(window.energy.fault, CounterFault::stalled);
    EXPECT_EQ(window.share, 1);
  }
}

TEST(CounterTrack, ThrottleCountersThatStoodWithItAreUnread) {
  for (const bool host_ticks : {false, true}) {
    ModelCard card{};
    card.stall = {4000, 5000};
    card.host_ticks = host_ticks;
    EXPECT_THAT(judged(card).joules().value(), DoubleNear(7000, 0.01));
    EXPECT_EQ(judged(card).share, std::nullopt);
  }
}

TEST(CounterTrack, AMomentsLossCostsNoFigure) {
  ModelCard card{};
  card.stall = {7000, 7100};
  EXPECT_TRUE(judged(card).energy.by_counter);
  EXPECT_THAT(judged(card).joules().value(), DoubleNear(6930, 1));
  EXPECT_GE(judged(card).energy.best->high, 7000);
  EXPECT_EQ(judged(card).share, 1);
}

TEST(CounterTrack, SamplesAboveTheCapDoNotOverruleACounterUnderIt) {
  for (const double spike_w : {2400.0, 60'000.0}) {
    for (const int to_ms : {2150, 99'000}) {
      ModelCard card{};
      card.spike = {to_ms > 9000 ? 0 : 2000, to_ms};
      card.spike_w = spike_w;
      const Judged window = judged(card, 3000);
      EXPECT_TRUE(window.energy.by_counter) << spike_w << " until " << to_ms;
      EXPECT_THAT(window.joules().value(), DoubleNear(2100, 2));
    }
  }
}

TEST(CounterTrack, ARunOfSamplesWithNoPowerIsNotBridged) {
  ModelCard card{};
  card.spike = {785, 1571};
  card.reset_ms = 1165;
  card.run(880, 690).run(500, 334).run(1000, 690);
  const EnergyChange energy = track_of(card, 890, 1370).energy_between(at(0.89), at(1.37));
  ASSERT_TRUE(energy.best);
  EXPECT_LE(energy.best->low, card.joules(890, 1370));
  EXPECT_GE(energy.best->high, card.joules(890, 1370));
}

TEST(CounterTrack, WhenNothingShowsWhichIsRightNeitherIsPublished) {
  for (const double unit : {0.6, 0.9, 1.1, 2.0}) {
    ModelCard card{};
    card.energy_unit = unit;
    EXPECT_EQ(judged(card, 10'000, 500).joules(), std::nullopt) << unit;
    EXPECT_EQ(judged(card, 10'000, 500).energy.fault, CounterFault::disputed) << unit;
  }
  ModelCard close{};
  close.energy_unit = 0.98;
  EXPECT_THAT(judged(close, 10'000, 500).joules().value(), DoubleNear(4900, 2));
}

TEST(CounterTrack, ACounterInAnotherUnitOrResetGivesWayToTheSamples) {
  for (const double unit : {1 / 65.5, 1000.0}) {
    ModelCard card{};
    card.energy_unit = unit;
    EXPECT_EQ(judged(card).energy.fault, CounterFault::wrong_unit);
    EXPECT_THAT(judged(card).joules().value(), DoubleNear(7000, 0.01));
  }
  ModelCard card{};
  card.reset_ms = 5000;
  EXPECT_EQ(judged(card).energy.fault, CounterFault::reset);
  EXPECT_THAT(judged(card).joules().value(), DoubleNear(7000, 0.01));
  EXPECT_EQ(judged(card).share, std::nullopt);
}

TEST(CounterTrack, BurstsBetweenTheSamplesAreNoFault) {
  std::minstd_rand random;
  for (const int longest_ms : {10, 60, 400}) {
    for (const int window_ms : {1000, 3000, 20'000}) {
      ModelCard card{};
      for (bool busy = true; card.length_ms() < window_ms + 2000; busy = !busy)
        card.run(1 + static_cast<int>(random() % static_cast<unsigned>(busy ? longest_ms : 40)),
                 busy ? 700 : 230);
      const Judged window{
          track_of(card, 1000, 1000 + window_ms).energy_between(at(1), at(1 + window_ms / 1e3))};
      ASSERT_TRUE(window.joules()) << longest_ms << " ms bursts over " << window_ms;
      EXPECT_THAT(*window.joules() / card.joules(1000, 1000 + window_ms), DoubleNear(1, 0.005));
    }
  }
}

TEST(CounterTrack, AStallThatBeganUnseenBeforeTheLastReadingIsAllowedFor) {
  ModelCard card{};
  card.stall = {1800, 3000};
  card.run(3000, 700);
  CounterTrack track;
  for (const int ms : {1000, 1010, 1020, 2000, 2100, 2200}) {
    // The card looks idle by the time of the closing read.
    Sample sample = card.sample(ms);
    if (ms >= 2000) sample.cards[0].power_w = sample.counters[0].second.power_w = 230;
    track.add_sample(sample.cards[0], sample, std::chrono::seconds(3));
    track.add_counters(sample.counters[0].second, sample.span);
  }
  EXPECT_GE(track.energy_between(at(1), at(2)).counted->high, card.joules(1000, 2000));
}

TEST(CounterTrack, ACounterThatNoSampleConfirmsIsBelievedOnlyNearTheCap) {
  for (const int watts : {690, 500}) {
    ModelCard card{};
    card.run(21'000, watts);
    CounterTrack track;
    for (const int ms : {0, 20'000}) {
      EdgeRead tools_read = card.edge(ms);
      tools_read.counters[0].power_w.reset();
      track.add_edge(tools_read, 0);
    }
    EXPECT_EQ(track.energy_between(at(0), at(20)).best->is_within(tolerance::kEnergy), watts == 690);
  }
}

TEST(CounterTrack, AStallDoesNotHideInTheFailedReadsAfterIt) {
  ModelCard card{};
  card.stall = {1030, 1085};
  card.run(2000, 700);
  CounterTrack track;
  for (const int ms : {1000, 1020, 1040, 1060, 1230, 1240}) track.add_edge(card.edge(ms), 0);
  EXPECT_FALSE(track.throttle_between(at(1), at(1.2))->causes[kPowerCause]);
}

TEST(CounterTrack, AWrapIsBridged) {
  ModelCard card{};
  card.first_tick = (std::uint64_t{1} << 32U) - 5000;
  EXPECT_EQ(judged(card).share, 1);
}

TEST(CounterTrack, AChipThatTicksSlowlyHasNotStalled) {
  CounterTrack track;
  for (std::uint64_t step = 0; step <= 100; ++step) {
    Counters counters = ticks(50 * step, 10 * step);
    counters.usual_ticks_per_sec = 1000;
    const Instant time = at(static_cast<double>(step) / 10);
    track.add_counters(counters, {time, time});
  }
  EXPECT_EQ(track.throttle_between(at(0), at(10)).value().share(kPowerCause), 0.2);
}

void truth_lies_within_the_bounds() {
  const int from_ms = pick(300, 900);
  const int to_ms = from_ms + (one_in(2) ? pick(200, 1000) : pick(1000, 8000));
  bool has_fault = false;
  const ModelCard card = random_card(to_ms + 300, has_fault);
  const CounterTrack track = track_of(card, from_ms, to_ms, one_in(2));
  const Instant from = at(from_ms / 1e3);
  const Instant to = at(to_ms / 1e3);
  // A fault that falls between two readings, where the load changes too, cannot be seen. That is what the
  // sampler's pace is chosen for.
  const double unseen_sec = has_fault ? std::max(0.01, (to_ms - from_ms) / 50e3) : 0;

  const EnergyChange energy = track.energy_between(from, to);
  const double joules = card.joules(from_ms, to_ms);
  const bool published = energy.best && energy.best->is_within(tolerance::kEnergy);
  RC_ASSERT(published || has_fault);
  if (published) {
    const double unseen_j = unseen_sec * (ModelCard::kCapW - ModelCard::kIdleW) + 1e-3;
    RC_ASSERT(energy.best->low - unseen_j <= joules && joules <= energy.best->high + unseen_j);
    RC_ASSERT(std::abs(energy.best->value / joules - 1) <= tolerance::kEnergy);
  }
  const auto throttle = track.throttle_between(from, to);
  const auto power = throttle ? throttle->causes[kPowerCause] : std::nullopt;
  RC_ASSERT(power.has_value() || has_fault);
  if (power) {
    const double limited_sec = card.limited_sec(from_ms, to_ms);
    RC_ASSERT(power->least_sec - unseen_sec - 1e-9 <= limited_sec &&
              limited_sec <= power->most_sec + unseen_sec + 1e-9);
  }
}

TEST(CounterTrackProperty, TheTruthLiesWithinTheBoundsOrThereIsNoFigure) {
  check_property(truth_lies_within_the_bounds, 600);
}

}  // namespace
}  // namespace wattlap
