// Setting and clearing targets. targets_enforce.cpp keeps them on the cards.

#include "daemon/targets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/log.hpp"
#include "base/text.hpp"
#include "daemon/state_file.hpp"
#include "device/sources.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

constexpr const char* kTargetsFile = "targets.json";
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

Result<Targets> Targets::load(Setup setup) {
  Targets targets(std::move(setup));
  const auto loaded =
      load_state(*targets.setup_.state_folder, kTargetsFile,
                 [&](const nlohmann::json& document) { targets.state_ = document.get<TargetState>(); });
  if (!loaded) return failure_of(loaded);
  for (const CardRef& card : targets.setup_.cards) {
    if (const auto target = targets.state_.cards.find(card.key()); target != targets.state_.cards.end()) {
      target->second.card.number = card.number;
    } else if (identity_of(fmt::format("{}/{}.target", targets.setup_.lock_folder, card.key()))) {
      // Its state is gone, so nothing could clear it, and it would go on holding sweeps down.
      log::warning(
          fmt::format("card {} may still have an earlier daemon's target on it, and what it had before is "
                      "not known; see 'wattlap target get'",
                      card.number));
      const auto ignored =
          StateFolder::open(targets.setup_.lock_folder).and_then([&](const StateFolder& locks) {
            return write_target(locks, card, {});
          });
    }
  }
  return targets;
}

/// A daemon that only reads needs neither of these, nor the rights to them.
Result<void> Targets::open() {
  if (!controls_) {
    auto controls = make_controls(setup_.source.source, setup_.source);
    if (!controls) return failure_of(controls);
    controls_ = std::move(*controls);
  }
  if (locks_) return {};
  return StateFolder::open(setup_.lock_folder).map([&](StateFolder folder) { locks_ = std::move(folder); });
}

Guardian Targets::new_guardian() {
  return {*controls_, *locks_, setup_.source, {getpid(), true}};
}

Result<void> Targets::save(TargetState state) {
  return save_state(*setup_.state_folder, kTargetsFile, state).map([&] { state_ = std::move(state); });
}

Settings Targets::wanted_on(const std::string& key) const {
  const CardTarget& target = state_.cards.at(key);
  // A cap that only a policy has touched goes back to what it was.
  Settings wanted = overlaid({.power_cap_w = target.original.power_cap_w}, target.settings);
  if (state_.budget_of(key) != nullptr)
    wanted.power_cap_w = seen_.contains(key) ? seen_.at(key).allotted_w : std::nullopt;
  if (wanted.power_cap_w) wanted.power_cap_w = target.at_most(*wanted.power_cap_w);
  return wanted;
}

Result<TargetState> Targets::with_request(const std::vector<FoundCard>& found, Request request,
                                          std::optional<double> budget_w) const {
  if (request.sclk_lock_mhz) request.sclk_lock_mhz = common_clock(found, *request.sclk_lock_mhz);
  TargetState state = state_;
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
  const Budget* old = state_.budget_of(found.front().card.key());
  const bool is_new = newest != nullptr && newest == state.budget_of(found.front().card.key()) &&
                      (old == nullptr || old->watts != newest->watts || old->cards != newest->cards);
  const std::vector<double> caps = is_new ? share_out(newest->watts, claims) : std::vector<double>();
  if (const double sum = std::accumulate(caps.begin(), caps.end(), 0.0); is_new && sum > newest->watts)
    return fail("a budget of {:g} W is below the {:g} W that these cards' lowest caps add up to",
                newest->watts, sum);
  for (std::size_t index = 0; index < found.size(); ++index) {
    std::optional<double>& allotted = seen_[found[index].card.key()].allotted_w;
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
      const Settings settings = wanted_on(each.card.key());
      if ((settings.power_cap_w > each.state.settings.power_cap_w) == rising)
        wanted[each.card.number] = settings;
    }
    if (const auto applied = guardian.apply(wanted); !applied) return failure_of(applied);
  }
  for (const FoundCard& each : found) {
    // One that fails here is published by the next turn of enforce().
    Seen& seen = seen_[each.card.key()];
    const Settings wanted = wanted_on(each.card.key());
    seen.published = write_target(*locks_, each.card, wanted) ? std::optional(wanted) : std::nullopt;
    seen.written_at = Clock::now();
    seen.trouble.reset();
  }
  // A journal that stays is taken over by that turn too.
  const auto ignored = guardian.keep();
  return {};
}

Result<void> Targets::set(const std::vector<CardRef>& cards, Request request,
                          std::optional<double> budget_w) {
  if (auto opened = open(); !opened) return opened;
  Guardian guardian = new_guardian();
  for (const CardRef& card : cards) {
    if (auto locked = guardian.lock(card, setup_.source.query_timeout); !locked) return locked;
  }
  const auto found = guardian.survey(Topics::all());
  const auto state =
      found.and_then([&](const auto& each) { return with_request(each, std::move(request), budget_w); });
  if (!state) return failure_of(state);

  // Saved first, so that a crash cannot lose what was on the cards.
  const TargetState state_before = state_;
  const auto seen_before = seen_;
  auto outcome = allot_first(*state, *found).and_then([&] { return save(*state); }).and_then([&] {
    return write_all_or_none(guardian, *found);
  });
  if (outcome) return outcome;
  seen_ = seen_before;
  if (const auto undone = save(state_before); !undone)
    return fail("{}; and {}", outcome.error().message, undone.error().message);
  return outcome;
}

Result<void> Targets::put_back(const std::vector<std::string>& keys) {
  Guardian guardian = new_guardian();
  std::map<int, Settings> originals;
  for (const std::string& key : keys) {
    // A card that has left the node may share its old number with another.
    CardRef card = state_.cards.at(key).card;
    while (originals.contains(card.number)) card.number += kStrayNumber;
    if (auto locked = guardian.lock(card, setup_.source.query_timeout); !locked) return locked;
    originals[card.number] = state_.cards.at(key).original;
  }
  auto outcome = guardian.survey(Topics::all())
                     .and_then([&](const auto& /*found*/) { return guardian.apply(originals); })
                     .and_then([&](const auto& /*read*/) { return guardian.keep(); });
  for (const std::string& key : keys)
    outcome = outcome.and_then([&] { return write_target(*locks_, state_.cards.at(key).card, {}); });
  return outcome;
}

Result<void> Targets::put_back_or_forget(const std::vector<std::string>& keys) {
  // A borrower would put the target back on the card, and nothing would remember what was there before.
  for (const std::string& key : keys) {
    if (const auto lock =
            CardLock::take(*locks_, state_.cards.at(key).card, {getpid(), true}, setup_.source.query_timeout);
        !lock)
      return failure_of(lock);
  }
  for (const std::string& key : keys) {
    const auto restored = put_back({key});
    if (restored) continue;
    const CardTarget& target = state_.cards.at(key);
    log::warning(fmt::format("card {} is not put back to {}, and its target is forgotten: {}",
                             target.card.number, describe(target.original), restored.error().message));
    if (auto removed = write_target(*locks_, target.card, {}); !removed) return removed;
  }
  return {};
}

Result<void> Targets::clear(const std::optional<std::vector<CardRef>>& cards, bool forget) {
  std::vector<std::string> keys;
  for (const auto& entry : state_.cards) {
    if (!cards || std::any_of(cards->begin(), cards->end(),
                              [&](const CardRef& card) { return card.key() == entry.first; }))
      keys.push_back(entry.first);
  }
  if (keys.empty()) return {};
  TargetState state = state_;
  if (auto ready = drop_budgets_of(keys, state).and_then([&] { return open(); }); !ready) return ready;
  if (auto cleared = forget ? put_back_or_forget(keys) : put_back(keys); !cleared) {
    if (forget || cleared.error().cause == std::errc::device_or_resource_busy) return cleared;
    return fail("{}; no target is cleared (--forget drops one whose card cannot be put back)",
                cleared.error().message);
  }
  for (const std::string& key : keys) {
    state.cards.erase(key);
    seen_.erase(key);
  }
  return save(std::move(state));
}

std::vector<TargetRow> Targets::rows() const {
  std::vector<CardRef> cards = setup_.cards;
  for (const auto& [key, target] : state_.cards) {
    const auto is_it = [&, &wanted = key](const CardRef& card) { return card.key() == wanted; };
    if (std::none_of(cards.begin(), cards.end(), is_it)) cards.push_back({-1, target.card.dies});
  }
  std::vector<TargetRow> rows;
  for (const CardRef& card : cards) {
    const Seen seen = seen_.contains(card.key()) ? seen_.at(card.key()) : Seen{};
    TargetRow& row = rows.emplace_back(TargetRow{.gpu = card.number,
                                                 .address = card.key(),
                                                 .current = seen.state.settings,
                                                 .ecc_until_reboot = seen.state.ecc_until_reboot});
    if (seen.state.locks_clocks) row.current.sclk = row.current.mclk = std::nullopt;
    if (!state_.cards.contains(card.key())) continue;
    row.target = wanted_on(card.key());
    row.original = state_.cards.at(card.key()).original;
    if (const Budget* budget = state_.budget_of(card.key())) row.budget_w = budget->watts;
    row.times_mended = seen.times_mended;
    row.state = seen.published ? "held" : "pending";
    if (!seen.trouble) continue;
    row.state = seen.trouble->cause == std::errc::device_or_resource_busy ? "borrowed" : "failed";
    row.reason = seen.trouble->message;
  }
  return rows;
}

}  // namespace wattlap
