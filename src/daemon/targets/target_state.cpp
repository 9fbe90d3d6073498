#include "daemon/targets/target_state.hpp"

#include <algorithm>

#include "guardian/json.hpp"

namespace wattlap {

static void to_json(nlohmann::json& document, const CardTarget& target) {
  document = {{"card", target.card},
              {"request", target.request},
              {"settings", target.settings},
              {"original", target.original},
              {"policy_caps_w", target.policy_caps_w}};
}

static void from_json(const nlohmann::json& document, CardTarget& target) {
  target = {document.at("card").get<CardRef>(), document.at("request").get<Request>(),
            document.at("settings").get<Settings>(), document.at("original").get<Settings>()};
  ReadMembers{document}("policy_caps_w", target.policy_caps_w);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, watts, cards)

const Budget* TargetState::budget_of(const std::string& key) const {
  for (const Budget& budget : budgets) {
    if (std::count(budget.cards.begin(), budget.cards.end(), key) > 0) return &budget;
  }
  return nullptr;
}

void to_json(nlohmann::json& document, const TargetState& state) {
  document = {{"cards", state.cards}, {"budgets", state.budgets}};
}

void from_json(const nlohmann::json& document, TargetState& state) {
  document.at("cards").get_to(state.cards);
  document.at("budgets").get_to(state.budgets);
  for (auto& [key, target] : state.cards) {
    if (target.card.key() != key) throw std::invalid_argument("a target is filed under another card");
    // A target is for a slot, and goes on holding for a card that is swapped into it.
    target.card.uuid.reset();
  }
  for (const Budget& budget : state.budgets) {
    const auto has_target = [&](const std::string& key) { return state.cards.contains(key); };
    if (!(budget.watts > 0 && budget.watts < 1e9) ||
        !std::all_of(budget.cards.begin(), budget.cards.end(), has_target))
      throw std::invalid_argument("a budget is unsound");
  }
}

}  // namespace wattlap
