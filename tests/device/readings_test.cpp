#include "device/readings.hpp"

#include <gmock/gmock.h>

#include "device/amdsmi/health_output.hpp"

namespace wattlap {
namespace {

TEST(CardSample, WhatNoCardCouldGiveIsUnread) {
  CardSample sample{
      .power_w = 60'000, .gpu_busy_fraction = 655, .hotspot_c = 511, .mem_c = 90, .power_cap_w = 4e6};
  sample.sclk.add_die(40'000, 500, 2400);
  sample.sclk.add_die(2000, 500, 2400);
  sample.drop_impossible_values();
  EXPECT_FALSE(sample.power_w || sample.gpu_busy_fraction || sample.hotspot_c || sample.power_cap_w);
  EXPECT_EQ(sample.mem_c, 90);
  EXPECT_EQ(sample.sclk.awake_mean_mhz(), 2000);
}

TEST(LinkStatus, ParallelLinksCountOneByOneAndANewStateIsNotUp) {
  const auto links =
      amdsmi::parse_links(R"({"link_status": [{"gpu": 0, "link_status": ["SELF", "U/D", "N/A", "X/Z"]}]})");
  const HealthReadings& health = links.value().entries.at(0).health;
  EXPECT_EQ(std::tuple(health.links_up.value(), health.links_down.value(), health.links_unknown),
            std::tuple(1, 1, 1));
}

}  // namespace
}  // namespace wattlap
