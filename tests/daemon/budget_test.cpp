#include "daemon/targets/budget.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "support/random_card.hpp"

namespace wattlap {
namespace {

TEST(Budget, AThrottledCardGetsWhatAnIdleOneLeaves) {
  const std::vector<Claim> claims{{100, 1400, 800, {800, 0.9}}, {100, 1400, 800, {200, 0}}};
  EXPECT_THAT(share_out(1600, claims), testing::ElementsAre(1250, 350));
}

TEST(Budget, CardsThatAllWantMoreShareEvenly) {
  const std::vector<Claim> claims{{100, 1400, 1200, {1200, 1}}, {100, 1400, 400, {400, 1}}};
  EXPECT_THAT(share_out(1600, claims), testing::ElementsAre(800, 800));
}

void caps_keep_to_their_ranges_and_the_budget() {
  std::vector<Claim> claims;
  double least_w = 0;
  for (int left = pick(1, 8); left > 0; --left) {
    const int least = pick(0, 300);
    const int most = pick(least + 1, 1400);
    claims.push_back(
        {1.0 * least, 1.0 * most, 1.0 * pick(least, most), {pick(0, most), pick(0, 100) / 100.0}});
    least_w += least;
  }
  const double budget_w = least_w + pick(0, 9000);
  const std::vector<double> caps = share_out(budget_w, claims);
  RC_ASSERT(std::accumulate(caps.begin(), caps.end(), 0.0) <= budget_w);
  for (std::size_t index = 0; index < caps.size(); ++index)
    RC_ASSERT(claims[index].least_w <= caps[index] && caps[index] <= claims[index].most_w);
}

TEST(BudgetProperty, CapsKeepToTheirRangesAndTheBudget) {
  check_property(caps_keep_to_their_ranges_and_the_budget, 200);
}

}  // namespace
}  // namespace wattlap
