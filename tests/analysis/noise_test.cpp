// The gate and the trend on seeded histories with 2% noise.
#include <gtest/gtest.h>

#include <random>

#include "analysis/regression.hpp"
#include "analysis/trend.hpp"

namespace wattlap {
namespace {

constexpr unsigned kHistories = 1000;

std::vector<double> noisy(std::mt19937& chance, std::size_t count, double level) {
  std::normal_distribution<double> noise(level, 0.02 * level);
  std::vector<double> values(count);
  for (double& value : values) value = noise(chance);
  return values;
}

std::map<Judgement, unsigned> gate_outcomes(double level) {
  std::map<Judgement, unsigned> outcomes;
  for (unsigned seed = 0; seed < kHistories; ++seed) {
    std::mt19937 chance(seed);
    const std::vector<double> baseline = noisy(chance, 20, 1);
    ++outcomes[judge_rise(noisy(chance, 5, level), baseline, 0.025, "").status];
  }
  return outcomes;
}

TEST(Noise, TheGateSeldomAlarmsFalselyAndCatchesAStep) {
  const unsigned alarms = kHistories - gate_outcomes(1)[Judgement::pass];
  const unsigned caught = gate_outcomes(1.05)[Judgement::fail];
  RecordProperty("false_alarms", static_cast<int>(alarms));
  RecordProperty("caught", static_cast<int>(caught));
  EXPECT_LE(alarms, 10U);
  EXPECT_GE(caught, 950U);
}

TEST(Noise, TheGateFailsClosedWhereItCannotTell) {
  EXPECT_EQ(judge_rise({100, 120}, {90, 110, 100}, 0.05, "").status, Judgement::unknown);
  EXPECT_EQ(judge_rise({90, 110}, {90, 110, 100}, 0.05, "").status, Judgement::unknown);
  EXPECT_EQ(judge_rise({50, 55}, {90, 110, 100}, 0.05, "").status, Judgement::pass);
  EXPECT_EQ(judge_rise({106}, {100}, 0.05, "").status, Judgement::fail);
}

/// Sixty rounds whose energy is `level` from the 31st on. Their time has noise of its own.
std::vector<TrendStep> steps_in_history(unsigned seed, double level) {
  std::mt19937 chance(seed);
  std::vector<RoundSummary> rounds(60);
  for (std::size_t index = 0; index < rounds.size(); ++index) {
    rounds[index].started_unix = index;
    rounds[index].metrics = {{metric::kEnergy, noisy(chance, 1, index < 30 ? 1 : level)[0]},
                             {metric::kTime, noisy(chance, 1, 1)[0]}};
  }
  const ArchiveTrend trend = find_trend(rounds);
  std::vector<TrendStep> steps;
  for (const TrendFigure& figure : trend.series.at(0).figures)
    steps.insert(steps.end(), figure.steps.begin(), figure.steps.end());
  return steps;
}

TEST(Noise, TheTrendSeldomAlarmsFalselyAndCatchesAStep) {
  int alarms = 0;
  int caught = 0;
  for (unsigned seed = 0; seed < kHistories; ++seed) {
    alarms += steps_in_history(seed, 1).empty() ? 0 : 1;
    const std::vector<TrendStep> steps = steps_in_history(seed, 1.05);
    caught += steps.size() == 1 && steps[0].at.earliest <= 30 && 30 <= steps[0].at.latest ? 1 : 0;
  }
  RecordProperty("false_alarms", alarms);
  RecordProperty("caught", caught);
  EXPECT_LE(alarms, 10);
  EXPECT_GE(caught, 950);
}

TEST(Noise, OutliersAreNoStepButAShortLevelIs) {
  std::seed_seq seed{1};
  std::mt19937 chance(seed);
  std::vector<double> values = noisy(chance, 365, 1);
  values[0] = values[100] = values[101] = values[364] = 3;
  for (std::size_t index = 200; index < 210; ++index) values[index] *= 1.1;
  const std::vector<ChangePoint> steps = find_steps(values, 0.005).steps;
  ASSERT_EQ(steps.size(), 2U);
  EXPECT_EQ(std::pair(steps[0].index, steps[1].index), std::pair(200UL, 210UL));
}

}  // namespace
}  // namespace wattlap
