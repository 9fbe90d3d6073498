// Caps that policies hold down for a while. They lie over a card's target, or over what it had.

#include "base/file.hpp"
#include "daemon/targets.hpp"

namespace wattlap {

Result<void> Targets::note_cap_before(const CardRef& card, const std::map<std::string, double>& caps_w,
                                      CardTarget& target) {
  Guardian guardian = new_guardian();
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

Result<void> Targets::hold_down(const CardRef& card, const std::map<std::string, double>& caps_w) {
  const std::string key = card.key();
  if (caps_w.empty() && !state_.cards.contains(key)) return {};
  TargetState state = state_;
  CardTarget& target = state.cards[key];
  if (std::exchange(target.policy_caps_w, caps_w) != caps_w) {
    target.card = {card.number, card.dies};
    auto saved =
        open()
            .and_then([&] { return caps_w.empty() ? Result<void>() : note_cap_before(card, caps_w, target); })
            .and_then([&] { return save(state); });
    if (!saved) return saved;
    // The change to come is ours, and no drift.
    seen_[key].published = Settings{};
  }
  enforce({});
  return seen_.contains(key) && seen_.at(key).trouble ? tl::unexpected<Error>(*seen_.at(key).trouble)
                                                      : Result<void>();
}

void Targets::adopt_lower_caps() {
  TargetState state = state_;
  bool changed = false;
  for (auto& [key, target] : state.cards) {
    const Seen& seen = seen_[key];
    const auto now_w = seen.state.settings.power_cap_w;
    if (target.settings.power_cap_w || state.budget_of(key) != nullptr || seen.trouble ||
        seen.published != wanted_on(key))
      continue;
    if (!now_w || !(now_w < wanted_on(key).power_cap_w) ||
        identity_of(locks_->path_of(journal_name(target.card))))
      continue;
    // Under the lock, so that a borrower's cap cannot pass for one that is meant to stay.
    Guardian guardian = new_guardian();
    const auto found =
        guardian.lock(target.card, {}).and_then([&] { return guardian.survey({.power = true}); });
    if (!found || found->front().state.settings.power_cap_w != now_w) continue;
    target.original.power_cap_w = now_w;
    changed = true;
  }
  if (changed) const auto ignored = save(std::move(state));
}

void Targets::forget_caps_let_go() {
  TargetState state = state_;
  bool changed = false;
  for (const auto& [key, target] : state_.cards) {
    const bool only_for_policies =
        target.original.power_cap_w && !target.settings.power_cap_w && state_.budget_of(key) == nullptr;
    const Seen& seen = seen_[key];
    if (!only_for_policies || !target.policy_caps_w.empty() || seen.trouble ||
        seen.published != wanted_on(key))
      continue;
    if (!write_target(*locks_, target.card, target.settings)) continue;
    state.cards.at(key).original.power_cap_w.reset();
    if (target.settings == Settings{}) state.cards.erase(key);
    changed = true;
  }
  // If that fails the cap stays a target, at what it was before, until the next turn.
  if (changed) const auto ignored = save(std::move(state));
}

}  // namespace wattlap
