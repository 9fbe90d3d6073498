// Whose cards they are.
#include <gmock/gmock.h>

#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

using Gpus = std::vector<int>;

CardUser own(double bytes = 100) {
  return {1, bytes, {true, 1}};
}

CardUser of_job(pid_t job, double bytes = 100) {
  return {job + 1, bytes, {false, job}};
}

CardUser unseen(pid_t pid) {
  return {pid, 100, {}};
}

/// Cards 0 and 1 work. Card 2 only holds memory.
Report held_by(CardUsers users, bool named = false) {
  ScriptedRound round;
  round.context.holders = std::move(users);
  round.context.scope.named = named;
  round.window({}, {},
               {working(0, 700),
                working(1, 500),
                {.gpu = 2, .power_w = 200, .gpu_busy_fraction = 0.0, .vram_fraction = 0.5}});
  round.state->add_counts(Origin::mark, {.work = {{"tokens", 100}}});
  return round.report();
}

TEST(Ownership, ACardThatOnlyAStrangerWorksIsLeftOut) {
  const Report report = held_by({{0, {own(), of_job(50, 1)}}, {1, {of_job(50), own(1)}}, {2, {of_job(70)}}});
  EXPECT_EQ(report.serving_gpus, Gpus{0});
  EXPECT_EQ(report.joules_per.at("tokens"), 70);
  EXPECT_THAT(report.warnings.front().message, testing::HasSubstr("leave out cards 1-2"));
  EXPECT_EQ(held_by({{0, {own()}}, {1, {of_job(50)}}}, true).serving_gpus, (Gpus{0, 1, 2}));
}

TEST(Ownership, AClientCountsItsServersCardsEvenIfItHoldsALittleOfOne) {
  const Report report = held_by({{0, {of_job(50), own(2)}}, {1, {of_job(50)}}, {2, {of_job(50)}}});
  EXPECT_EQ(report.serving_gpus, (Gpus{0, 1, 2}));
  EXPECT_EQ(report.joules_per.at("tokens"), 140);
}

TEST(Ownership, ACardThatOnlyHoldsMemoryServesOnlyForTheSameJob) {
  EXPECT_EQ(held_by({{0, {own()}}, {1, {own()}}, {2, {own()}}}).total_power_w, 1400);
  EXPECT_EQ(held_by({{0, {of_job(50)}}, {1, {of_job(50)}}, {2, {of_job(70)}}}).total_power_w, 1200);
  EXPECT_EQ(held_by({{0, {unseen(5)}}, {1, {unseen(6)}}, {2, {unseen(6)}}}).total_power_w, 1400);
  EXPECT_EQ(held_by({{0, {unseen(5)}}, {1, {unseen(6)}}, {2, {unseen(7)}}}).unread_gpus, Gpus{2});
  EXPECT_EQ(held_by({}).unread_gpus, Gpus{2});
}

TEST(Ownership, EnergyThatMayBeAnothersIsNotDividedByTheWork) {
  for (const CardUsers& users : {CardUsers{{0, {own(), of_job(50, 60)}}, {1, {own()}}, {2, {own()}}},
                                 CardUsers{{0, {of_job(50)}}, {1, {of_job(70)}}, {2, {of_job(50)}}}}) {
    const Report report = held_by(users);
    EXPECT_EQ(report.joules_per.at("tokens"), std::nullopt);
    EXPECT_EQ(report.per_second.at("tokens"), 10);
    EXPECT_EQ(report.energy_j, 14'000);
  }
}

}  // namespace
}  // namespace wattlap
