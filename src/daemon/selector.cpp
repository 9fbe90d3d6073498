#include "daemon/selector.hpp"

#include "device/masks.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

Result<Scope> scope_of_allocation(const std::string& list, const Inventory& inventory) {
  const Environment masks = masks_for_allocation(inventory, list);
  return choose_cards(inventory, std::nullopt, masks).and_then([&](Scope scope) -> Result<Scope> {
    for (const Notice& notice : scope.notices) {
      if (notice.code == Warn::mask_cut_short || notice.code == Warn::no_card_in_scope)
        return fail("--allocation: '{}' names a card that this node does not have", list);
    }
    // A job answers for the cards that it was given, used or not.
    scope.named = !scope.open_ended;
    return scope;
  });
}

}  // namespace

std::string lasting_name(const Card& card) {
  return card.carrier().address ? card.carrier().address->text() : std::to_string(card.number());
}

Selector Selector::of(const std::optional<CardList>& gpus) {
  return {.gpus = gpus ? std::optional(gpus->text()) : std::nullopt, .masks = masks_in(own_environment())};
}

Result<Scope> Selector::resolve(const DaemonCards& cards) const {
  const Inventory& inventory = cards.inventory;
  const auto named = [&](const CardList& list) { return choose_cards(inventory, list, {}); };
  const auto unnamed = [&] {
    return allocation ? scope_of_allocation(*allocation, inventory)
                      : choose_cards(inventory, std::nullopt, masks);
  };
  auto scope = gpus ? CardList::parse(*gpus).and_then(named) : unnamed();
  if (scope && scope->cards.empty())
    return fail("{}", scope->notices.empty() ? "no card is chosen" : scope->notices.back().message);
  if (!scope || cards.watched.size() == inventory.cards.size()) return scope;
  if (std::exchange(scope->open_ended, false)) scope->cards = cards.watched;
  for (const Card& card : scope->cards) {
    if (!Scope{cards.watched}.includes(card.number()))
      return fail("the daemon does not watch card {}", card.number());
  }
  return scope;
}

void to_json(nlohmann::json& document, const Selector& selector) {
  document = {{"gpus", selector.gpus}, {"allocation", selector.allocation}, {"masks", selector.masks}};
}

void from_json(const nlohmann::json& document, Selector& selector) {
  document.at("gpus").get_to(selector.gpus);
  document.at("allocation").get_to(selector.allocation);
  document.at("masks").get_to(selector.masks);
}

}  // namespace wattlap
