#include "control/sweep_plan.hpp"

#include <gmock/gmock.h>

namespace wattlap {
namespace {

using testing::ElementsAre;

std::vector<double> caps_in(std::string_view text) {
  return parse_setting_list(text, "W").value_or(std::vector<double>());
}

TEST(SettingList, TakesValuesRangesAndAMixtureInTheOrderGiven) {
  EXPECT_THAT(caps_in("900,700"), ElementsAre(900, 700));
  EXPECT_THAT(caps_in("700:900:100"), ElementsAre(700, 800, 900));
  EXPECT_THAT(caps_in("900:700:100"), ElementsAre(900, 800, 700));
  EXPECT_THAT(caps_in("1400W, 700w:800W:100W"), ElementsAre(1400, 700, 800));
}

TEST(SettingList, StopsShortOfAnEndThatNoStepReaches) {
  EXPECT_THAT(caps_in("700:950:100"), ElementsAre(700, 800, 900));
}

TEST(SettingList, DropsRepeats) {
  EXPECT_THAT(caps_in("800,700:900:100,700"), ElementsAre(800, 700, 900));
}

TEST(SettingList, RefusesAnythingElse) {
  for (const char* text : {"", "700,", "700,,800", "high", "0", "-700", "nan", "inf", "700MHz", "700:900",
                           "700:900:0", "700:900:-100", "1:2:3:4", "1:1e300:1e-300"})
    EXPECT_FALSE(parse_setting_list(text, "W")) << text;
}

TEST(SettingList, HasALimit) {
  EXPECT_EQ(caps_in("1:1000:1").size(), kMostSettings);
  EXPECT_FALSE(parse_setting_list("1:1001:1", "W"));
  EXPECT_FALSE(parse_setting_list("1:1000:1,2000", "W"));
}

}  // namespace
}  // namespace wattlap
