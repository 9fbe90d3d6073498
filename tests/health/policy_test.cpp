#include "health/policy.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "health/checks.hpp"
#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

using Turn = Episode::Turn;

/// The turns at one reading a second.
std::vector<Turn> turns_of(const Policy& policy, const std::vector<CardObservation>& readings) {
  Episode episode;
  std::vector<Turn> turns;
  turns.reserve(readings.size());
  for (const CardObservation& card : readings)
    turns.push_back(episode.see(policy, *find_condition(policy.condition).value(), card,
                                at(static_cast<double>(turns.size()))));
  return turns;
}

CardObservation hot(std::optional<double> degrees) {
  return {.sample = CardSample{.hotspot_c = degrees}};
}

CardObservation with_ecc(std::uint64_t errors) {
  return {.errors = {.ecc_uncorrectable = errors}};
}

TEST(Policy, ALevelFiresAndClearsOnlyAfterItsTime) {
  const Policy policy{.condition = "temperature", .above = 90, .for_sec = 1, .clear_after_sec = 1};
  EXPECT_THAT(
      turns_of(policy, {hot(91), hot(90), hot(91), hot(91), hot(50), hot(50)}),
      testing::ElementsAre(Turn::none, Turn::none, Turn::none, Turn::fired, Turn::none, Turn::cleared));
}

TEST(Policy, AnUnreadLevelNeitherFiresNorClears) {
  const Policy policy{.condition = "temperature", .above = 90, .clear_after_sec = 0};
  EXPECT_THAT(turns_of(policy, {hot({}), hot(91), hot({})}),
              testing::ElementsAre(Turn::none, Turn::fired, Turn::none));
}

TEST(Policy, ACounterCountsItsRiseWithinTheWindowAndAfterAReset) {
  const Policy policy{.condition = "ecc", .within_sec = 1.5};
  EXPECT_THAT(turns_of(policy, {with_ecc(7), with_ecc(8), with_ecc(8), with_ecc(8), with_ecc(1)}),
              testing::ElementsAre(Turn::none, Turn::fired, Turn::none, Turn::cleared, Turn::fired));
}

TEST(HealthChecks, ACardThatGivesNothingDoesNotPassOnTheOthers) {
  Observation seen{at(0), {{.sample = working(0, 700)}}};
  EXPECT_EQ(judge_health(nullptr, seen).status, Health::pass);
  seen.cards.push_back({.gpu = 1});
  EXPECT_EQ(judge_health(nullptr, seen).status, Health::unknown);
  seen.cards.back().silent = "it fell off the bus";
  EXPECT_EQ(judge_health(nullptr, seen).status, Health::fail);
}

TEST(HealthChecks, TooFewCardsFail) {
  HealthReport report;
  expect_cards(8, 8, report);
  EXPECT_TRUE(report.incidents.empty());
  expect_cards(8, 7, report);
  EXPECT_EQ(report.status, Health::fail);
}

}  // namespace
}  // namespace wattlap
