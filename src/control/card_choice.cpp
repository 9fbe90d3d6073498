#include "control/card_choice.hpp"

#include "base/process.hpp"
#include "launch/round_scope.hpp"
#include "launch/startup.hpp"

namespace wattlap {

Result<CardChoice> choose_cards_to_change(const CardOptions& options, const SignalInbox& signals) {
  const StartupOutcome opened =
      start_source(options.source, {.witness = StartupNeeds::Witness::none}, signals);
  if (opened.interrupted_by)
    return fail("{} came before any card was changed", signal_name(*opened.interrupted_by));
  const Inventory& inventory = opened.startup.inventory;
  if (!inventory.listed)
    return fail(kNoAnswer, "there is no card to set: {}", opened.startup.failure.value_or("none answers"));
  const auto scope = scope_of_round(options, inventory);
  if (!scope) return failure_of(scope);
  for (const Notice& notice : scope->notices) {
    if (notice.code == Warn::mask_unmapped || notice.code == Warn::no_card_in_scope)
      return fail("it is unclear which cards to set, so name them with --gpus: {}", notice.message);
  }
  if (scope->cards.empty() || scope->serving_at_most)
    return fail("it is unclear which cards to set; name them with --gpus");
  CardChoice choice{&opened.source->backend()};
  for (const Card& card : scope->cards) {
    const auto ref = CardRef::of(card);
    if (!ref) return failure_of(ref);
    choice.cards.push_back(*ref);
  }
  return choice;
}

}  // namespace wattlap
