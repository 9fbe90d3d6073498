#include "daemon/targets/targets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/log.hpp"
#include "base/text.hpp"
#include "daemon/targets/budget_sharing.hpp"
#include "daemon/targets/policy_caps.hpp"

namespace wattlap {
namespace {

constexpr int kStrayNumber = 1000;

/// The highest clock, up to `mhz`, that every card has.
double common_clock(const std::vector<FoundCard>& cards, double mhz) {
  for (bool moved = true; std::exchange(moved, false);) {
    for (const FoundCard& found : cards) {
      const auto settings = settings_for({.sclk_lock_mhz = mhz}, {found.card, found.state});
      if (!settings) return mhz;
      moved = std::exchange(mhz, *settings->sclk->most_mhz) != mhz || moved;
    }
  }
  return mhz;
}

/// Fails if `keys` take some of a budget's cards, but not all. Else drops the budgets that they cover.
Result<void> drop_budgets_of(const std::vector<std::string>& keys, TargetState& state) {
  const auto taken = [&](const Budget& budget) {
    return std::count_if(budget.cards.begin(), budget.cards.end(), [&](const std::string& key) {
      return std::count(keys.begin(), keys.end(), key) > 0;
    });
  };
  for (const Budget& budget : state.budgets) {
    if (taken(budget) == 0 || taken(budget) == std::ssize(budget.cards)) continue;
    std::vector<int> numbers;
    for (const std::string& key : budget.cards) numbers.push_back(state.cards.at(key).card.number);
    return fail("{} share a budget of {:g} W; name them all", name_cards(numbers), budget.watts);
  }
  std::erase_if(state.budgets, [&](const Budget& budget) { return taken(budget) > 0; });
  return {};
}

void add_request(const Request& request, Request& target) {
  if (request.sclk_limit_mhz || request.sclk_lock_mhz)
    target.sclk_limit_mhz = target.sclk_lock_mhz = std::nullopt;
  for_each_wish(
      [](const char* /*name*/, auto& kept, const auto& added) {
        if (added) kept = added;
      },
      target, request);
}

}  // namespace

Result<Targets> Targets::load(TargetSetup setup) {
  return TargetEnforcer::load(std::move(setup)).map([](TargetEnforcer enforcer) {
    return Targets(std::move(enforcer));
  });
}

Result<TargetState> Targets::with_request(const std::vector<FoundCard>& found, Request request,
                                          std::optional<double> budget_w) const {
  if (request.sclk_lock_mhz) request.sclk_lock_mhz = common_clock(found, *request.sclk_lock_mhz);
  TargetState state = cards_.state();
  Budget budget{budget_w.value_or(0)};
  for (const FoundCard& each : found) {
    // Without the old target, which limits only those who borrow the card.
    const auto settings = settings_for(request, {each.card, each.state});
    if (!settings) return failure_of(settings);
    if (budget_w && !(each.state.power_cap_w && each.state.power_cap_w->most))
      return fail("card {}: its power cap cannot be read, so it cannot share a budget", each.card.number);
    CardTarget& target = state.cards[each.card.key()];
    target.card = {each.card.number, each.card.dies};
    add_request(request, target.request);
    target.settings = overlaid(target.settings, *settings);
    const Settings touched = overlaid(*settings, {.power_cap_w = budget_w});
    target.original = overlaid(narrowed(each.state.settings, touched), target.original);
    budget.cards.push_back(each.card.key());
  }
  if (!budget_w) return state;
  return drop_budgets_of(budget.cards, state).map([&] {
    state.budgets.push_back(budget);
    return state;
  });
}

/// A new budget starts evenly shared. Under an old one, a new cap can only lower a card's share.
Result<void> Targets::allot_first(const TargetState& state, const std::vector<FoundCard>& found) {
  std::vector<Claim> claims;
  for (const FoundCard& each : found) {
    const Range range = each.state.power_cap_w.value_or(Range{});
    const double most_w = state.cards.at(each.card.key()).at_most(range.most.value_or(HUGE_VAL));
    claims.push_back({range.least, most_w, most_w});
  }
  const Budget* newest = state.budgets.empty() ? nullptr : &state.budgets.back();
  const Budget* old = cards_.state().budget_of(found.front().card.key());
  const bool is_new = newest != nullptr && newest == state.budget_of(found.front().card.key()) &&
                      (old == nullptr || old->watts != newest->watts || old->cards != newest->cards);
  const std::vector<double> caps = is_new ? share_out(newest->watts, claims) : std::vector<double>();
  if (const double sum = std::accumulate(caps.begin(), caps.end(), 0.0); is_new && sum > newest->watts)
    return fail("a budget of {:g} W is below the {:g} W that these cards' lowest caps add up to",
                newest->watts, sum);
  for (std::size_t index = 0; index < found.size(); ++index) {
    std::optional<double>& allotted = cards_.seen()[found[index].card.key()].allotted_w;
    if (is_new) allotted = caps[index];
    if (allotted) allotted = std::min(*allotted, claims[index].most_w);
  }
  return {};
}

/// Caps that fall go first, so that the sum never passes both the old one and the new.
Result<void> Targets::write_all_or_none(Guardian& guardian, const std::vector<FoundCard>& found) {
  for (const bool rising : {false, true}) {
    std::map<int, Settings> wanted;
    for (const FoundCard& each : found) {
      const Settings settings = cards_.wanted_on(each.card.key());
      if ((settings.power_cap_w > each.state.settings.power_cap_w) == rising)
        wanted[each.card.number] = settings;
    }
    if (const auto applied = guardian.apply(wanted); !applied) return failure_of(applied);
  }
  for (const FoundCard& each : found) {
    // One that fails here is published by the next turn of enforce().
    TargetEnforcer::Seen& seen = cards_.seen()[each.card.key()];
    const Settings wanted = cards_.wanted_on(each.card.key());
    seen.published = write_target(*cards_.locks(), each.card, wanted) ? std::optional(wanted) : std::nullopt;
    seen.written_at = Clock::now();
    seen.trouble.reset();
  }
  // A journal that stays is taken over by that turn too.
  const auto ignored = guardian.keep();
  return {};
}

Result<void> Targets::set(const std::vector<CardRef>& cards, const Request& request,
                          std::optional<double> budget_w, bool assume_unlocked) {
  if (auto opened = cards_.open(); !opened) return opened;
  Guardian guardian = cards_.new_guardian();
  for (const CardRef& card : cards) {
    if (auto locked = guardian.lock(card, cards_.setup().source.query_timeout); !locked)
      return locked.map_error(advise_writer);
  }
  const auto found = guardian.survey(Topics::all());
  const auto state = found.and_then([&](const auto& each) { return with_request(each, request, budget_w); });
  if (!state) return failure_of(state);

  for (const FoundCard& each : *found) {
    if (auto clear = check_no_hidden_lock(request, false, each); !clear && !assume_unlocked) return clear;
  }

  // Saved first, so that a crash cannot lose what was on the cards.
  const TargetState state_before = cards_.state();
  const auto seen_before = cards_.seen();
  auto outcome = allot_first(*state, *found).and_then([&] { return cards_.save(*state); }).and_then([&] {
    return write_all_or_none(guardian, *found);
  });
  if (outcome) return outcome;
  cards_.seen() = seen_before;
  if (const auto undone = cards_.save(state_before); !undone)
    return fail("{}; and {}", outcome.error().message, undone.error().message);
  return outcome;
}

Result<void> Targets::put_back(const std::vector<std::string>& keys) {
  Guardian guardian = cards_.new_guardian();
  std::map<int, Settings> originals;
  for (const std::string& key : keys) {
    // A card that has left the node may share its old number with another.
    CardRef card = cards_.state().cards.at(key).card;
    while (originals.contains(card.number)) card.number += kStrayNumber;
    if (auto locked = guardian.lock(card, cards_.setup().source.query_timeout); !locked)
      return locked.map_error(advise_writer);
    originals[card.number] = cards_.state().cards.at(key).original;
  }
  auto outcome = guardian.survey(Topics::all())
                     .and_then([&](const auto& /*found*/) { return guardian.apply(originals); })
                     .and_then([&](const auto& /*read*/) { return guardian.keep(); });
  for (const std::string& key : keys)
    outcome = outcome.and_then(
        [&] { return write_target(*cards_.locks(), cards_.state().cards.at(key).card, {}); });
  return outcome;
}

Result<void> Targets::put_back_or_forget(const std::vector<std::string>& keys) {
  // A borrower would put the target back on the card, and nothing would remember what was there before.
  for (const std::string& key : keys) {
    if (const auto lock = CardLock::take(*cards_.locks(), cards_.state().cards.at(key).card, {getpid(), true},
                                         cards_.setup().source.query_timeout);
        !lock)
      return tl::unexpected<Error>(advise_writer(lock.error()));
  }
  for (const std::string& key : keys) {
    const auto restored = put_back({key});
    if (restored) continue;
    const CardTarget& target = cards_.state().cards.at(key);
    log::warning(fmt::format("card {} is not put back to {}, and its target is forgotten: {}",
                             target.card.number, describe(target.original), restored.error().message));
    if (auto removed = write_target(*cards_.locks(), target.card, {}); !removed) return removed;
  }
  return {};
}

Result<void> Targets::clear(const std::optional<std::vector<CardRef>>& cards, bool forget) {
  std::vector<std::string> keys;
  for (const auto& entry : cards_.state().cards) {
    if (!cards || std::any_of(cards->begin(), cards->end(),
                              [&](const CardRef& card) { return card.key() == entry.first; }))
      keys.push_back(entry.first);
  }
  if (keys.empty()) return {};
  TargetState state = cards_.state();
  if (auto ready = drop_budgets_of(keys, state).and_then([&] { return cards_.open(); }); !ready) return ready;
  if (auto cleared = forget ? put_back_or_forget(keys) : put_back(keys); !cleared) {
    if (forget || cleared.error().cause == kCardHeld) return cleared;
    return fail("{}; no target is cleared (--forget drops one whose card cannot be put back)",
                cleared.error().message);
  }
  for (const std::string& key : keys) {
    state.cards.erase(key);
    cards_.seen().erase(key);
  }
  return cards_.save(std::move(state));
}

Result<void> Targets::hold_down(const CardRef& card, const std::map<std::string, double>& caps_w) {
  if (caps_w.empty() && !cards_.state().cards.contains(card.key())) return {};
  if (auto saved = set_policy_caps(cards_, card, caps_w); !saved) return saved;
  enforce({});
  const std::optional<Error>& trouble = cards_.seen()[card.key()].trouble;
  return trouble ? tl::unexpected<Error>(*trouble) : Result<void>();
}

void Targets::enforce(const std::map<int, CardLoad>& loads) {
  if (is_empty()) return;
  std::vector<CardRef> cards;
  Settings touched;
  for (const auto& [key, target] : cards_.state().cards) {
    cards.push_back(target.card);
    touched = overlaid(touched, target.original);
  }
  cards_.read(cards, Topics::of(touched, true));
  adopt_lower_caps(cards_);
  for (const Budget& budget : cards_.state().budgets) share_budget(cards_, budget, loads);
  for (const auto& [key, target] : cards_.state().cards) {
    if (cards_.state().budget_of(key) == nullptr) cards_.keep_card(key);
  }
  drop_released_policy_caps(cards_);
}

void Targets::look() {
  cards_.read(cards_.setup().cards, Topics::all());
}

std::vector<TargetRow> Targets::rows() const {
  std::vector<CardRef> cards = cards_.setup().cards;
  for (const auto& [key, target] : cards_.state().cards) {
    const auto is_it = [&, &wanted = key](const CardRef& card) { return card.key() == wanted; };
    if (std::none_of(cards.begin(), cards.end(), is_it)) cards.push_back({-1, target.card.dies});
  }
  std::vector<TargetRow> rows;
  for (const CardRef& card : cards) {
    const TargetEnforcer::Seen seen =
        cards_.seen().contains(card.key()) ? cards_.seen().at(card.key()) : TargetEnforcer::Seen{};
    TargetRow& row = rows.emplace_back(TargetRow{.gpu = card.number,
                                                 .address = card.key(),
                                                 .current = seen.state.settings,
                                                 .ecc_until_reboot = seen.state.ecc_until_reboot});
    if (seen.state.locks_clocks) row.current.sclk = row.current.mclk = std::nullopt;
    if (!cards_.state().cards.contains(card.key())) continue;
    row.target = cards_.wanted_on(card.key());
    row.original = cards_.state().cards.at(card.key()).original;
    if (const Budget* budget = cards_.state().budget_of(card.key())) row.budget_w = budget->watts;
    row.times_mended = seen.times_mended;
    row.state = seen.published ? TargetStatus::held : TargetStatus::pending;
    if (!seen.trouble) continue;
    row.state = seen.trouble->cause == kCardHeld ? TargetStatus::borrowed : TargetStatus::failed;
    row.reason = seen.trouble->message;
  }
  return rows;
}

}  // namespace wattlap
