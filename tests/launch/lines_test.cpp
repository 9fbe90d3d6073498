// When a line was written, and whether it has been seen before.
#include <gmock/gmock.h>

#include "launch/markers/echo_filter.hpp"
#include "launch/markers/marker_options.hpp"
#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

Arrival at_once(double seconds) {
  return {at(seconds), at(seconds), at(seconds)};
}

TEST(EchoFilter, CountsEachLineOfABurstOnce) {
  EchoFilter filter;
  int counted = 0;
  for (const bool in_log : {false, true}) {
    for (int line = 0; line < 20'000; ++line)
      counted += filter.is_echo(std::to_string(line % 7000), in_log, at_once(in_log ? 1 : 0)) ? 0 : 1;
  }
  EXPECT_EQ(counted, 20'000);
  EXPECT_FALSE(filter.overflowed());
}

TEST(EchoFilter, ALineThatWasHeldUpIsStillAnEchoAndALaterOneIsNot) {
  EchoFilter filter;
  EXPECT_FALSE(filter.is_echo("a", true, at_once(0)));
  EXPECT_FALSE(filter.is_echo("b", true, at_once(0)));
  EXPECT_FALSE(filter.is_echo("c", true, at_once(0)));
  EXPECT_FALSE(filter.is_echo("a", false, at_once(30)));
  EXPECT_TRUE(filter.is_echo("b", false, {at(0), at(30), at(0)}));
  EXPECT_FALSE(filter.overflowed());
  filter.is_echo("c", false, {at(0), at(100), at(0)});
  EXPECT_TRUE(filter.overflowed());
}

TEST(LineScanner, ALineInABlockDatesFromAnyTimeSinceThePieceBefore) {
  std::vector<bool> was_held;
  LineScanner scanner({"go"}, [&](const Line& line) {
    was_held.push_back(line.arrival.earliest == line.arrival.piece_before);
  });
  for (const std::string& piece :
       {std::string("go\n"), "go\n" + std::string(4093, 'x'), std::string("\ngo\n"), std::string("go\n")})
    scanner.feed(piece, Instant::max());
  EXPECT_EQ(was_held, (std::vector{false, true, true, false}));
}

TEST(Marker, NamesItsWindow) {
  const auto name_in = [](const char* option) {
    return Pattern::parse(Pattern::Kind::phase, option).value().window_name_in("run 3: c64");
  };
  EXPECT_EQ(name_in("measured=run"), std::nullopt);
  EXPECT_EQ(name_in("measured:decode=run"), "decode");
  EXPECT_EQ(name_in(R"(measured=run (\d): (?P<name>\w+))"), "c64");
  EXPECT_FALSE(Pattern::parse(Pattern::Kind::phase, "warmup:first=run"));
}

TEST(WorkOption, ANumberIsAnAmountAndReplacesAPatternOfItsKind) {
  MarkerOptions options;
  for (const char* option :
       {R"(tokens=(\d+) tokens)", "errors=(?:404)", "tokens=1,280", "decode:steps=3", "prefill:steps=1"})
    ASSERT_TRUE(options.add_work(option)) << option;
  ASSERT_EQ(options.patterns.size(), 1U);
  ASSERT_EQ(options.stated_work.size(), 3U);
  EXPECT_EQ(options.stated_work[0].amount, 1280);
  EXPECT_EQ(std::pair(options.stated_work[1].window_name.value(), options.stated_work[1].kind),
            std::pair(std::string("decode"), std::string("steps")));
  EXPECT_FALSE(options.add_work("tokens=-5"));
}

}  // namespace
}  // namespace wattlap
