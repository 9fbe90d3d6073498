#include "daemon/targets/enforcer.hpp"

#include <unistd.h>

#include "base/file.hpp"
#include "base/log.hpp"
#include "daemon/state_file.hpp"
#include "device/backend.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

constexpr const char* kTargetsFile = "targets.json";
/// A driver may be unable to read a lock, and not every loss of one shows.
constexpr Duration kLockRenewal = std::chrono::seconds(30);

}  // namespace

Result<TargetEnforcer> TargetEnforcer::load(TargetSetup setup) {
  TargetEnforcer targets(std::move(setup));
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

Result<void> TargetEnforcer::open() {
  if (!controls_) {
    auto controls = make_controls(setup_.source);
    if (!controls) return failure_of(controls);
    controls_ = std::move(*controls);
  }
  if (locks_) return {};
  return StateFolder::open(setup_.lock_folder).map([&](StateFolder folder) { locks_ = std::move(folder); });
}

Guardian TargetEnforcer::new_guardian() {
  return {*controls_, *locks_, setup_.source, {getpid(), true}};
}

Result<void> TargetEnforcer::save(TargetState state) {
  return save_state(*setup_.state_folder, kTargetsFile, state).map([&] { state_ = std::move(state); });
}

Settings TargetEnforcer::wanted_on(const std::string& key) const {
  const CardTarget& target = state_.cards.at(key);
  // A cap that only a policy has touched goes back to what it was.
  Settings wanted = overlaid({.power_cap_w = target.original.power_cap_w}, target.settings);
  if (state_.budget_of(key) != nullptr)
    wanted.power_cap_w = seen_.contains(key) ? seen_.at(key).allotted_w : std::nullopt;
  if (wanted.power_cap_w) wanted.power_cap_w = target.at_most(*wanted.power_cap_w);
  return wanted;
}

void TargetEnforcer::read(const std::vector<CardRef>& cards, Topics topics) {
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

void TargetEnforcer::note_outcome(const std::string& key, const Result<void>& outcome) {
  std::optional<Error> trouble = outcome ? std::nullopt : std::optional(outcome.error());
  const bool borrowed = trouble && trouble->cause == kCardHeld;

  const auto before = std::exchange(seen_[key].trouble, trouble);
  if (!trouble || (before && before->message == trouble->message)) return;
  borrowed ? log::note(trouble->message + ", and is left alone meanwhile")
           : log::warning("a target is not held: " + trouble->message);
}

Result<void> TargetEnforcer::write_card(const std::string& key, const Settings& wanted) {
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

bool TargetEnforcer::has_drifted(const std::string& key, const Settings& wanted) {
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

void TargetEnforcer::keep_card(const std::string& key) {
  Seen& seen = seen_[key];
  if (!seen.answers) return;
  const Settings wanted = wanted_on(key);
  const CardRef& card = state_.cards.at(key).card;
  const bool drifted = has_drifted(key, wanted);
  const bool lock_is_due = seen.state.locks_clocks && (wanted.sclk || wanted.mclk) &&
                           Clock::now() - seen.written_at > kLockRenewal;
  // A journal means that a round has changed the card. The lock shows whether that round still runs.
  const bool has_journal = identity_of(locks_->path_of(journal_name(card))).has_value();
  const bool is_new = seen.published != wanted;
  if (!drifted && !lock_is_due && !has_journal && !is_new) return note_outcome(key, {});

  const Settings found = narrowed(seen.state.settings, wanted);
  const bool was_borrowed = seen.trouble && seen.trouble->cause == kCardHeld;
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

}  // namespace wattlap
