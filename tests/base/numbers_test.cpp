#include "base/numbers.hpp"

#include <gtest/gtest.h>

namespace wattlap {
namespace {

TEST(Numbers, ReadsDurationsInEveryUnit) {
  EXPECT_EQ(to_seconds(*parse_duration("2")), 2);
  EXPECT_EQ(to_seconds(*parse_duration("2.5s")), 2.5);
  EXPECT_EQ(to_seconds(*parse_duration("250ms")), 0.25);
  EXPECT_EQ(to_seconds(*parse_duration("1ms")), 0.001);
  EXPECT_EQ(to_seconds(*parse_duration("5m")), 300);
  EXPECT_EQ(to_seconds(*parse_duration("1 h")), 3600);
}

TEST(Numbers, RefusesWhatIsNoDuration) {
  for (const char* text : {"", "s", "fast", "0", "-1", "0.5ms", "1,5", "2x", "nan", "inf", "1e99h", "2s2"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Numbers, APercentageIsTheSameDoubleAsItsFraction) {
  EXPECT_EQ(*parse_fraction("5.7%"), 0.057);
  EXPECT_EQ(*parse_fraction("0.05"), 0.05);
  EXPECT_EQ(*parse_fraction("100%"), 1);
  for (const char* text : {"5", "101%", "-1%", "%", "nan"}) EXPECT_FALSE(parse_fraction(text)) << text;
}

TEST(Numbers, ReadsQuantitiesWithOrWithoutTheirUnit) {
  EXPECT_EQ(*parse_quantity("700", "W"), 700);
  EXPECT_EQ(*parse_quantity("700W", "W"), 700);
  EXPECT_EQ(*parse_quantity("1500 mhz", "MHz"), 1500);
  for (const char* text : {"700MHz", "0", "-5W", "W"}) EXPECT_FALSE(parse_quantity(text, "W")) << text;
}

TEST(Numbers, SplitsAnAssignmentAtItsFirstEqualsSign) {
  EXPECT_EQ(parse_assignment("args=a=b", "K=V")->second, "a=b");
  EXPECT_FALSE(parse_assignment("=1", "K=V"));
  EXPECT_FALSE(parse_assignment("plain", "K=V"));
}

}  // namespace
}  // namespace wattlap
