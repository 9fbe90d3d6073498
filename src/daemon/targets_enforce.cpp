// Keeping targets on the cards. targets.cpp sets and clears them.

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/log.hpp"
#include "daemon/targets.hpp"

namespace wattlap {
namespace {

/// NVML cannot read a lock, and not every loss of one shows.
constexpr Duration kLockRenewal = std::chrono::seconds(30);

}  // namespace

void Targets::read(const std::vector<CardRef>& cards, Topics topics) {
  // Reading needs no lock folder.
  const Result<void> opened = open();
  const auto states = controls_ ? controls_->read(cards, topics)
                                : std::vector<Result<CardState>>(cards.size(), failure_of(opened));
  for (std::size_t index = 0; index < cards.size(); ++index) {
    Seen& seen = seen_[cards[index].key()];
    seen.state = states[index].value_or(CardState{});
    seen.answers = states[index] && opened;
    if (!seen.answers && state_.cards.contains(cards[index].key()))
      note_outcome(cards[index].key(), fail("card {}: {}", cards[index].number,
                                            (opened ? states[index].error() : opened.error()).message));
  }
}

void Targets::look() {
  read(setup_.cards, Topics::all());
}

void Targets::note_outcome(const std::string& key, const Result<void>& outcome) {
  std::optional<Error> trouble = outcome ? std::nullopt : std::optional(outcome.error());
  const bool borrowed = trouble && trouble->cause == std::errc::device_or_resource_busy;
  if (borrowed) trouble->message.erase(std::min(trouble->message.find(';'), trouble->message.size()));
  const auto before = std::exchange(seen_[key].trouble, trouble);
  if (!trouble || (before && before->message == trouble->message)) return;
  borrowed ? log::note(trouble->message + ", and is left alone meanwhile")
           : log::warning("a target is not held: " + trouble->message);
}

Result<void> Targets::write_card(const std::string& key, const Settings& wanted) {
  const CardRef& card = state_.cards.at(key).card;
  Guardian guardian = new_guardian();
  return guardian.lock(card, {})
      .and_then([&] { return guardian.survey(Topics::of(wanted, true)); })
      .and_then([&](const std::vector<FoundCard>& found) {
        seen_[key].found_in_order =
            !found.front().left_changed && grants(found.front().state.settings, wanted);
        return guardian.apply({{card.number, wanted}});
      })
      .and_then([&](const std::map<int, Settings>& read_back) {
        Seen& seen = seen_[key];
        seen.state.settings = overlaid(seen.state.settings, read_back.at(card.number));
        seen.written_at = Clock::now();
        return write_target(*locks_, card, wanted);
      })
      .and_then([&] {
        seen_[key].published = wanted;
        return guardian.keep();
      });
}

bool Targets::has_drifted(const std::string& key, const Settings& wanted) {
  Seen& seen = seen_[key];
  Settings readable = wanted;
  bool lock_lost = false;
  if (seen.state.locks_clocks) {
    const bool shows = !seen.state.settings.sclk;
    lock_lost = wanted.sclk && std::exchange(seen.lock_showed, shows) && !shows;
    readable.sclk = readable.mclk = std::nullopt;
  }
  // A limit that equals the card's top needs no manual level.
  readable.clock_level.reset();
  return lock_lost || !grants(seen.state.settings, readable);
}

void Targets::keep_card(const std::string& key) {
  Seen& seen = seen_[key];
  if (!seen.answers) return;
  const Settings wanted = wanted_on(key);
  const CardRef& card = state_.cards.at(key).card;
  const bool drifted = has_drifted(key, wanted);
  const bool lock_is_due = seen.state.locks_clocks && (wanted.sclk || wanted.mclk) &&
                           Clock::now() - seen.written_at > kLockRenewal;
  // A journal means a borrower, alive or dead. Only the lock tells which.
  const bool has_journal = identity_of(locks_->path_of(journal_name(card))).has_value();
  const bool is_new = seen.published != wanted;
  if (!drifted && !lock_is_due && !has_journal && !is_new) return note_outcome(key, {});

  const Settings found = narrowed(seen.state.settings, wanted);
  const bool was_borrowed = seen.trouble && seen.trouble->cause == std::errc::device_or_resource_busy;
  const bool was_ours = !is_new || !seen.published;
  const Result<void> written = write_card(key, wanted);
  note_outcome(key, written);
  // A borrower may have put the target back between our read and our lock.
  if (!written || !drifted || !was_ours || (seen.found_in_order && !seen.state.locks_clocks) ||
      (was_borrowed && !has_journal))
    return;
  ++seen.times_mended;
  log::warning(fmt::format("card {} had {}, and was set back to its target, {}", card.number, describe(found),
                           describe(wanted)));
}

/// A borrower may go up to what it was allotted, and will put that back. A card that does not answer
/// is taken at its last.
double Targets::most_it_may_draw(const std::string& key) const {
  const Seen& seen = seen_.at(key);
  return std::max(seen.state.settings.power_cap_w, seen.allotted_w).value_or(0);
}

void Targets::share_budget(const Budget& budget, const std::map<int, CardLoad>& loads) {
  std::vector<Claim> claims;
  for (const std::string& key : budget.cards) {
    Seen& seen = seen_[key];
    const CardTarget& target = state_.cards.at(key);
    const auto& range = seen.state.power_cap_w;
    if (!seen.allotted_w && locks_)
      seen.allotted_w = read_target(*locks_, target.card).value_or(Settings{}).power_cap_w;
    // After a reboot nothing says what it had.
    if (!seen.allotted_w)
      seen.allotted_w = std::max(std::floor(budget.watts / static_cast<double>(budget.cards.size())),
                                 range ? range->least : 0);
    if (range && range->most) seen.allotted_w = std::min(*seen.allotted_w, target.at_most(*range->most));
    keep_card(key);
    const double now_w = most_it_may_draw(key);
    const auto load = loads.find(target.card.number);
    if (seen.trouble || !range || !range->most) {
      claims.push_back({now_w, now_w, now_w});
    } else {
      claims.push_back({range->least, target.at_most(*range->most), now_w,
                        load == loads.end() ? CardLoad{} : load->second});
    }
  }
  const std::vector<double> caps = share_out(budget.watts, claims);
  if (is_worth_changing(budget.watts, claims, caps)) hand_out(budget, claims, caps);
}

void Targets::hand_out(const Budget& budget, const std::vector<Claim>& claims,
                       const std::vector<double>& caps) {
  const auto move = [&](std::size_t index, double cap_w) {
    const std::string& key = budget.cards[index];
    const Settings wanted = overlaid(wanted_on(key), {.power_cap_w = cap_w});
    const Result<void> written = write_card(key, wanted);
    if (written) seen_[key].allotted_w = cap_w;
    note_outcome(key, written);
  };
  for (std::size_t index = 0; index < caps.size(); ++index) {
    if (caps[index] < claims[index].cap_w) move(index, caps[index]);
  }
  // Only what was really given up is handed on.
  for (std::size_t index = 0; index < caps.size(); ++index) {
    double spare_w = budget.watts;
    for (const std::string& key : budget.cards) spare_w -= most_it_may_draw(key);
    const double cap_w = std::min(caps[index], std::floor(claims[index].cap_w + spare_w));
    if (cap_w > claims[index].cap_w) move(index, cap_w);
  }
}

void Targets::enforce(const std::map<int, CardLoad>& loads) {
  if (is_empty()) return;
  std::vector<CardRef> cards;
  Settings touched;
  for (const auto& [key, target] : state_.cards) {
    cards.push_back(target.card);
    touched = overlaid(touched, target.original);
  }
  read(cards, Topics::of(touched, true));
  adopt_lower_caps();
  for (const Budget& budget : state_.budgets) share_budget(budget, loads);
  for (const auto& [key, target] : state_.cards) {
    if (state_.budget_of(key) == nullptr) keep_card(key);
  }
  forget_caps_let_go();
}

}  // namespace wattlap
