#include "round/sequencer.hpp"

#include <gtest/gtest.h>

#include "round/edge_wait_policy.hpp"
#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

using Events = std::vector<std::string>;

class SequencerTest : public testing::Test, public Observer {
 public:
  void on_sample(const Sample& sample) override {
    seen.push_back(fmt::format("sample {}", to_seconds(sample.span.ended - at(0))));
  }
  void on_boundary(const Boundary& boundary) override {
    seen.push_back(fmt::format("{} from {}{}", name_of(*boundary.phase), to_seconds(boundary.entered - at(0)),
                               boundary.edge && boundary.edge->error ? " failed" : ""));
  }

  Ticket mark(Phase phase, double time, bool waits) {
    return sequencer.add_boundary({.phase = phase, .left = at(time), .entered = at(time)}, true, waits);
  }
  void sample(double time) { sequencer.add_sample({{at(time), at(time)}, {}}); }

  Events seen;
  Sequencer sequencer{{this}};
};

TEST_F(SequencerTest, HoldsSamplesUntilTheirBoundaryHasItsCounters) {
  sample(1);
  const Ticket ticket = mark(Phase::measured, 2, true);
  sample(3);
  EXPECT_EQ(seen, Events{"sample 1"});
  EXPECT_FALSE(sequencer.complete(ticket));
  sequencer.add_edge({}, at(2), at(4));
  EXPECT_EQ(seen, (Events{"sample 1", "measured from 4", "sample 3"}));
  EXPECT_TRUE(sequencer.complete(ticket));
}

TEST_F(SequencerTest, AReadServesOnlyTheMarksMadeBeforeIt) {
  mark(Phase::measured, 1, false);
  mark(Phase::finished, 2, false);
  mark(Phase::measured, 4, false);
  sequencer.add_edge({.error = "down"}, at(3), at(5));
  EXPECT_EQ(seen, (Events{"measured from 1 failed", "finished from 2"})) << "one failed read counts once";
  EXPECT_EQ(sequencer.held_since(), at(4));
}

TEST_F(SequencerTest, AWindowStartsWhenItsCommandIsLetGo) {
  mark(Phase::measured, 1, true);
  sequencer.stop_waiting(at(2));
  sequencer.add_edge({}, at(1), at(9));
  EXPECT_EQ(seen, Events{"measured from 2"});
}

TEST(EdgeWaitPolicy, AHungSourceIsWaitedForOnce) {
  EdgeWaitPolicy policy(from_seconds(10));
  EXPECT_GE(policy.limit(), from_seconds(10));
  policy.note_timeout();
  policy.note({});
  EXPECT_EQ(policy.limit(), Duration::zero());
  policy.note(ScriptedRound::edge(0, 1, {{0, {}}}));
  EXPECT_EQ(policy.limit(), from_seconds(2.25));
}

}  // namespace
}  // namespace wattlap
