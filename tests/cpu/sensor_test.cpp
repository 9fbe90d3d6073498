#include <gmock/gmock.h>

#include "cpu/calibration_plan.hpp"
#include "cpu/least_squares.hpp"
#include "cpu/ledger.hpp"
#include "cpu/profile.hpp"

namespace wattlap {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

Instant second(double seconds) {
  return Instant(from_seconds(1000 + seconds));
}

CpuReading steady(double from, double to, std::optional<double> watts) {
  return {second(from), second(to), {watts ? std::optional(*watts * (to - from)) : std::nullopt}};
}

Boundary entering(std::optional<Phase> phase, double left, double entered) {
  return {.phase = phase, .left = second(left), .entered = second(entered)};
}

TEST(SharedCount, ScalesDifferencesAndNotTotals) {
  const SharedCount earlier{.value = 1000, .enabled_ns = 100, .running_ns = 100};
  EXPECT_EQ((SharedCount{1050, 200, 125}.scaled_since(earlier)), 200);
  EXPECT_EQ((SharedCount{1000, 100, 100}.scaled_since(earlier)), 0);
  EXPECT_EQ((SharedCount{1000, 200, 100}.scaled_since(earlier)), std::nullopt);
}

TEST(CpuLedger, HeedsBoundariesThatComeAfterTheirReadings) {
  CpuLedger ledger;
  ledger.add(entering(Phase::measured, 0, 0));
  ledger.add(steady(0, 1, std::nullopt));
  ledger.settle(second(1));
  ledger.add(steady(1, 3, 10));
  ledger.add(steady(3, 5, 100));
  Boundary first_mark = entering(Phase::measured, 1.5, 2);
  first_mark.start_was_boot = true;
  ledger.add(first_mark);
  ledger.add(entering(Phase::finished, 3.5, 4));
  ledger.settle(second(5));
  EXPECT_EQ(ledger.tally()->package_j.value(), 10 + 50);
  EXPECT_EQ(ledger.tally()->covered_sec, 1.5);
}

TEST(CpuLedger, GivesNothingForAGapInsideAWindowOrABoundaryTooLate) {
  CpuLedger ledger;
  ledger.add(entering(Phase::measured, 0, 0));
  ledger.add(steady(0, 1, 10));
  ledger.add(steady(1, 2, std::nullopt));
  EXPECT_EQ(ledger.tally()->package_j.value(), std::nullopt);
  ledger.add(steady(2, 500, 10));
  ledger.add(entering(std::nullopt, 0.5, 0.5));
  EXPECT_FALSE(ledger.tally());
}

TEST(CpuTally, LosesNoEnergyWhenItFoldsProcessesTogether) {
  CpuTally tally;
  for (pid_t pid = 1; pid <= 1000; ++pid) {
    CpuReading reading = steady(0, 1, 1);
    reading.processes = {{pid, "worker", 1, {static_cast<double>(pid)}}};
    tally.add(reading, 1);
  }
  double joules = 0;
  for (const auto& [pid, process] : *tally.processes) joules += total_of(process.parts_j);
  EXPECT_EQ(joules, 500'500);
  EXPECT_EQ(tally.processes->size(), CpuTally::kMostProcesses);
  EXPECT_TRUE(tally.processes->contains(1000));
}

TEST(CpuProfileBuilder, KeepsPowerTrueAsItsSlicesWiden) {
  CpuProfileBuilder profile(second(0), std::chrono::seconds(1));
  for (int tick = 0; tick < 3000; ++tick) {
    CpuReading reading = steady(tick, tick + 1, 1);
    reading.processes = {{7, "a,b", 1, {tick < 4 ? 20.0 : 5.0}}};
    profile.add(reading);
  }
  const std::string table = profile.to_csv(second(0));
  EXPECT_THAT(table, HasSubstr("0.0000,4.0000,20.000,\"process 7 a,b\"\n4.0000,8.0000,5.000,"));
  EXPECT_THAT(table, HasSubstr("2996.0000,3000.0000,5.000,\"part integer\"\n"));
}

TEST(LinearSystem, ANonNegativeFitIsTheBestWithoutTheNegativeTerm) {
  // y = -1 + 2a - b
  const LinearSystem system{4, {1, 0, 0, -1, 1, 1, 0, 1, 1, 0, 1, -2, 1, 1, 1, 0, 1, 0, 0, -1, 1, 1, 0, 1}};
  const auto near = [](double value) { return DoubleNear(value, 1e-9); };
  EXPECT_THAT(system.reduced().solve({0, 1, 2}, false), ElementsAre(near(-1), near(2), near(-1)));
  EXPECT_THAT(system.reduced().solve({0, 1, 2}, true), ElementsAre(near(-4.0 / 3), near(2), 0));
}

TEST(CalibrationPlan, MixesLoopsOverWhatCpusShare) {
  const Topology topology{.caches = {{{0, 4}, {1, 5}}, {{2, 6}, {3, 7}}}};
  std::map<std::string, std::vector<std::vector<int>>> integer_cpus;
  for (const CalibrationStep& step : plan_calibration(topology)) {
    std::vector<int>& cpus = integer_cpus[step.workload].emplace_back();
    for (const PinnedStress& task : step.plan) {
      if (task.stress == Stress::integer) cpus.push_back(task.cpu);
    }
  }
  using Steps = std::vector<std::vector<int>>;
  EXPECT_EQ(integer_cpus["integer"], (Steps{{0}, {0, 1, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7}}));
  EXPECT_EQ(integer_cpus["integer+floating_point sharing a cache"], (Steps{{0, 2}}));
  EXPECT_EQ(integer_cpus["integer+floating_point sharing a core"], (Steps{{0, 1, 2, 3}}));
}

}  // namespace
}  // namespace wattlap
