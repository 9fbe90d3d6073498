#include "round/assessment.hpp"

#include <algorithm>
#include <set>

namespace wattlap {

Assessment assess(const Scope& scope, const FigureRules& rules) {
  Assessment assessment{.rules = rules};
  std::vector<Card> cards = scope.cards;
  std::set<int> known;
  for (const Card& card : cards) {
    for (const Partition& partition : card.partitions) known.insert(partition.number);
  }
  for (const auto& [gpu, tally] : rules.round.cards) {
    if (known.contains(gpu)) continue;
    if (scope.open_ended) {
      cards.push_back({.partitions = {{.number = gpu}}});
    } else if (was_busy(tally)) {
      assessment.busy_outside_scope.push_back(gpu);
    }
  }
  std::sort(cards.begin(), cards.end(), [](const Card& a, const Card& b) { return a.number() < b.number(); });

  static const CardTally never_answered;
  std::size_t serving = 0;
  for (const Card& card : cards) {
    const auto found = rules.round.cards.find(card.number());
    const CardTally& tally = found == rules.round.cards.end() ? never_answered : found->second;
    const Role role = role_of(tally, scope.named, rules);
    if (is_serving(role)) ++serving;
    assessment.cards.push_back({card.number(), &tally, work_out_card(card, tally, rules), role});
  }

  assessment.owners_unknown = scope.serving_at_most && serving > *scope.serving_at_most;
  for (CardAssessment& card : assessment.cards) {
    if (assessment.owners_unknown && is_serving(card.role)) card.role = Role::undecided;
  }
  return assessment;
}

}  // namespace wattlap
