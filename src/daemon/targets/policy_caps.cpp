#include "daemon/targets/policy_caps.hpp"

#include "base/file.hpp"

namespace wattlap {
namespace {

Result<void> note_cap_before(TargetEnforcer& cards, const CardRef& card,
                             const std::map<std::string, double>& caps_w, CardTarget& target) {
  Guardian guardian = cards.new_guardian();
  const auto found =
      guardian.lock(card, {}).and_then([&] { return guardian.survey({.power = true, .ranges = true}); });
  if (!found) return failure_of(found);
  const CardState& state = found->front().state;
  // Only the lowest is ever written, and only if it is under the card's own.
  const double lowest_w = CardTarget{.policy_caps_w = caps_w}.at_most(state.settings.power_cap_w.value_or(1));
  if (const auto fits = settings_for({.power_cap_w = lowest_w}, {card, state}); !fits)
    return failure_of(fits);
  target.original = overlaid({.power_cap_w = state.settings.power_cap_w}, target.original);
  return {};
}

}  // namespace

Result<void> set_policy_caps(TargetEnforcer& cards, const CardRef& card,
                             const std::map<std::string, double>& caps_w) {
  const std::string key = card.key();

  TargetState state = cards.state();
  CardTarget& target = state.cards[key];
  if (std::exchange(target.policy_caps_w, caps_w) != caps_w) {
    target.card = {card.number, card.dies};
    auto saved = cards.open()
                     .and_then([&] {
                       return caps_w.empty() ? Result<void>() : note_cap_before(cards, card, caps_w, target);
                     })
                     .and_then([&] { return cards.save(state); });
    if (!saved) return saved;
    // The change to come is ours, and no drift.
    cards.seen()[key].published = Settings{};
  }
  return {};
}

void adopt_lower_caps(TargetEnforcer& cards) {
  TargetState state = cards.state();
  bool changed = false;
  for (auto& [key, target] : state.cards) {
    const TargetEnforcer::Seen& seen = cards.seen()[key];
    const auto now_w = seen.state.settings.power_cap_w;
    if (target.settings.power_cap_w || state.budget_of(key) != nullptr || seen.trouble ||
        seen.published != cards.wanted_on(key))
      continue;
    if (!now_w || !(now_w < cards.wanted_on(key).power_cap_w) ||
        identity_of(cards.locks()->path_of(journal_name(target.card))))
      continue;
    // Under the lock, so that a borrower's cap cannot pass for one that is meant to stay.
    Guardian guardian = cards.new_guardian();
    const auto found =
        guardian.lock(target.card, {}).and_then([&] { return guardian.survey({.power = true}); });
    if (!found || found->front().state.settings.power_cap_w != now_w) continue;
    target.original.power_cap_w = now_w;
    changed = true;
  }
  if (changed) const auto ignored = cards.save(std::move(state));
}

void drop_released_policy_caps(TargetEnforcer& cards) {
  TargetState state = cards.state();
  bool changed = false;
  for (const auto& [key, target] : cards.state().cards) {
    const bool only_for_policies = target.original.power_cap_w && !target.settings.power_cap_w &&
                                   cards.state().budget_of(key) == nullptr;
    const TargetEnforcer::Seen& seen = cards.seen()[key];
    if (!only_for_policies || !target.policy_caps_w.empty() || seen.trouble ||
        seen.published != cards.wanted_on(key))
      continue;
    if (!write_target(*cards.locks(), target.card, target.settings)) continue;
    state.cards.at(key).original.power_cap_w.reset();
    if (target.settings == Settings{}) state.cards.erase(key);
    changed = true;
  }
  // If that fails the cap stays a target, at what it was before, until the next turn.
  if (changed) const auto ignored = cards.save(std::move(state));
}

}  // namespace wattlap
