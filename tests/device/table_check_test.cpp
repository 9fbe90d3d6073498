#include "device/amdsmi/table_check.hpp"

#include <gmock/gmock.h>

#include "support/scripted_round.hpp"

namespace wattlap::amdsmi {
namespace {

/// The table reads 230 W each time, and amd-smi 1400 W. The counter gives these means, for 20 ms each.
bool differs_with_counter_at(const std::vector<int>& watts) {
  TableCheck check;
  Counters counters{.energy_uj = 1, .power_w = 230};
  double seconds = 0;
  check.add_counters(counters, at(seconds));
  for (const int each : watts) {
    *counters.energy_uj += static_cast<std::uint64_t>(each) * 20'000;
    check.add_counters(counters, at(seconds += 0.02));
  }
  MetricEntry entry;
  entry.sample.power_w = 1400;
  return check.against(entry).difference.has_value();
}

TEST(TableCheck, ABurstBetweenTwoReadsIsNoDisagreement) {
  EXPECT_FALSE(differs_with_counter_at({230, 815, 230}));
  EXPECT_TRUE(differs_with_counter_at({230, 230, 230}));
  EXPECT_TRUE(differs_with_counter_at({1400, 1400, 1400}));
  EXPECT_TRUE(differs_with_counter_at({230, 100, 230}));
}

}  // namespace
}  // namespace wattlap::amdsmi
