#include "analysis/gate.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace wattlap {
namespace {

Report sound_round() {
  const CardReport card{
      .avg_power_w = 700, .power_throttle_fraction = 0.08, .power_throttle_bounds = Interval{0.08, 0.08}};
  Report report;
  report.serving_gpus = {0, 1};
  report.per_gpu = {{0, card}, {1, card}};
  for (auto& entry : report.per_gpu) entry.second.sclk_mean_mhz = 950;
  report.avg_power_w = 700;
  report.total_power_w = 1400;
  report.energy_j = 140'000;
  report.latency_ms["p99_ttft"] = 250;
  return report;
}

Judgement verdict(const Report& report, const Limits& limits) {
  return judge({{"", report}}, limits, {}).status;
}

TEST(Gate, AnUnreadFigureIsNeverAPass) {
  const std::vector<std::pair<std::function<void(Report&)>, Limits>> cases{
      {[](Report& report) { report.total_power_w.reset(); }, {.max_power_w = 9999}},
      {[](Report& report) { report.energy_j.reset(); }, {.max_energy_j = 1e9}},
      {[](Report& report) { report.latency_ms.clear(); }, {.max_latency_ms = {{"p99_ttft", 999}}}},
      {[](Report& report) { report.per_gpu.clear(); }, {.max_throttle_fraction = 1}},
      {[](Report& report) { report.per_gpu.clear(); }, {.min_sclk_mhz = 1}},
      {[](Report& report) { report.serving_gpus.reset(); }, {.max_per_gpu_power_w = 9999}}};
  for (const auto& [unread, limits] : cases) {
    Report report = sound_round();
    EXPECT_EQ(verdict(report, limits), Judgement::pass);
    unread(report);
    EXPECT_EQ(verdict(report, limits), Judgement::unknown);
  }
}

TEST(Gate, AnUnsoundRoundIsNotJudged) {
  for (const auto& spoil : std::vector<std::function<void(Report&)>>{
           [](Report& report) { report.aborted = true; }, [](Report& report) { report.exit_code = 1; },
           [](Report& report) { report.unread_gpus = {2}; },
           [](Report& report) { report.serving_gpus->clear(); },
           [](Report& report) { report.avg_power_w.reset(); }}) {
    Report report = sound_round();
    spoil(report);
    for (const Limits& limits : {Limits{}, Limits{.max_power_w = 9999}, Limits{.max_power_w = 1}})
      EXPECT_EQ(verdict(report, limits), Judgement::unknown);
  }
}

TEST(Gate, ABrokenLimitOutweighsAnUnreadOne) {
  Report report = sound_round();
  report.energy_j.reset();
  EXPECT_EQ(verdict(report, {.max_power_w = 1, .max_energy_j = 1}), Judgement::fail);
}

TEST(Gate, ALimitInsideTheSharesBoundsCannotBeJudged) {
  Report report = sound_round();
  report.per_gpu[1].power_throttle_bounds = {0.05, 0.2};
  EXPECT_EQ(verdict(report, {.max_throttle_fraction = 0.04}), Judgement::fail);
  EXPECT_EQ(verdict(report, {.max_throttle_fraction = 0.1}), Judgement::unknown);
  EXPECT_EQ(verdict(report, {.max_throttle_fraction = 0.2}), Judgement::pass);
}

}  // namespace
}  // namespace wattlap
