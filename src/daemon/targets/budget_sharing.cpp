#include "daemon/targets/budget_sharing.hpp"

#include <algorithm>
#include <cmath>

namespace wattlap {
namespace {

/// A round that holds the card may use up to its share, and puts that back as it ends. A card that does not
/// answer is taken at its last.
double highest_cap_w(TargetEnforcer& cards, const std::string& key) {
  const TargetEnforcer::Seen& seen = cards.seen().at(key);
  return std::max(seen.state.settings.power_cap_w, seen.allotted_w).value_or(0);
}

void hand_out(TargetEnforcer& cards, const Budget& budget, const std::vector<Claim>& claims,
              const std::vector<double>& caps) {
  const auto move = [&](std::size_t index, double cap_w) {
    const std::string& key = budget.cards[index];
    const Settings wanted = overlaid(cards.wanted_on(key), {.power_cap_w = cap_w});
    const Result<void> written = cards.write_card(key, wanted);
    if (written) cards.seen()[key].allotted_w = cap_w;
    cards.note_outcome(key, written);
  };
  for (std::size_t index = 0; index < caps.size(); ++index) {
    if (caps[index] < claims[index].cap_w) move(index, caps[index]);
  }
  // Only what was really given up is handed on.
  for (std::size_t index = 0; index < caps.size(); ++index) {
    double spare_w = budget.watts;
    for (const std::string& key : budget.cards) spare_w -= highest_cap_w(cards, key);
    const double cap_w = std::min(caps[index], std::floor(claims[index].cap_w + spare_w));
    if (cap_w > claims[index].cap_w) move(index, cap_w);
  }
}

}  // namespace

void share_budget(TargetEnforcer& cards, const Budget& budget, const std::map<int, CardLoad>& loads) {
  std::vector<Claim> claims;
  for (const std::string& key : budget.cards) {
    TargetEnforcer::Seen& seen = cards.seen()[key];
    const CardTarget& target = cards.state().cards.at(key);
    const auto& range = seen.state.power_cap_w;
    if (!seen.allotted_w && cards.locks())
      seen.allotted_w = read_target(*cards.locks(), target.card).value_or(Settings{}).power_cap_w;
    // After a reboot nothing says what it had.
    if (!seen.allotted_w)
      seen.allotted_w = std::max(std::floor(budget.watts / static_cast<double>(budget.cards.size())),
                                 range ? range->least : 0);
    if (range && range->most) seen.allotted_w = std::min(*seen.allotted_w, target.at_most(*range->most));
    cards.keep_card(key);
    const double now_w = highest_cap_w(cards, key);
    const auto load = loads.find(target.card.number);
    if (seen.trouble || !range || !range->most) {
      claims.push_back({now_w, now_w, now_w});
    } else {
      claims.push_back({range->least, target.at_most(*range->most), now_w,
                        load == loads.end() ? CardLoad{} : load->second});
    }
  }
  const std::vector<double> caps = share_out(budget.watts, claims);
  if (is_worth_changing(budget.watts, claims, caps)) hand_out(cards, budget, claims, caps);
}

}  // namespace wattlap
