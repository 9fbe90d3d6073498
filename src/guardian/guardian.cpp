#include "guardian/guardian.hpp"

#include <algorithm>
#include <thread>

#include "base/text.hpp"

namespace wattlap {
namespace {

/// Between two changes that are closer than this, as the governor's are, the cards are not read again.
constexpr Duration kReadingLasts = std::chrono::seconds(1);

constexpr Duration kFirstPauseToRestore = std::chrono::milliseconds(250);

tl::unexpected<Error> about(const CardRef& card, const Error& error) {
  return fail(error.cause, "card {}: {}", card.number, error.message);
}

void forget_clocks(Settings& now, const Settings& touched) {
  if (touched.sclk) now.sclk.reset();
  if (touched.mclk) now.mclk.reset();
}

/// So that the sum of the caps stays within any budget.
void put_falling_caps_first(auto& cards) {
  std::stable_partition(cards.begin(), cards.end(),
                        [](const auto* held) { return held->wanted.power_cap_w <= held->now.power_cap_w; });
}

}  // namespace

Result<void> Guardian::lock(const CardRef& card, Duration timeout) {
  auto lock = CardLock::take(folder_, card, holder_, timeout);
  if (!lock) return failure_of(lock);
  auto journal = read_journal(folder_, journal_name(card));
  if (!journal) return failure_of(journal);
  if (*journal && (*journal)->is_from_earlier_boot()) {
    journal->reset();
    if (auto removed = folder_.remove(journal_name(card)); !removed) return removed;
  }
  const auto target = read_target(folder_, card);
  if (!target) return failure_of(target);
  held_.push_back({.lock = std::move(*lock),
                   .found = {.card = card, .target = *target, .left_changed = journal->has_value()},
                   .saved = journal->value_or(Journal{}).saved,
                   .written_to = journal->has_value()});
  return {};
}

Result<std::vector<FoundCard>> Guardian::survey(Topics topics) {
  std::vector<CardRef> cards;
  for (const Held& held : held_) {
    cards.push_back(held.found.card);
    topics.clocks = topics.clocks || held.saved.sclk || held.saved.mclk;
  }
  const auto states = controls_.read(cards, topics);
  std::vector<FoundCard> found;
  for (Held& held : held_) {
    const Result<CardState>& state = states[found.size()];
    if (!state) return about(held.found.card, state.error());
    held.found.state = *state;
    held.now = state->settings;
    // A dead writer's settings need a read of their own, since they may be other than these topics.
    held.read_at = held.found.left_changed ? Instant{} : Clock::now();
    Settings& before = held.found.state.settings;
    if (state->locks_clocks) {
      // A lock cannot be read, but the daemon has said which it keeps.
      before = overlaid(before, {.sclk = held.found.target.sclk, .mclk = held.found.target.mclk});
      forget_clocks(held.now, held.found.target);
    }
    before = overlaid(before, held.saved);
    // It may have died with a lock on, or with a limit staged.
    forget_clocks(held.now, held.saved);
    found.push_back(held.found);
  }
  return found;
}

Topics Guardian::topics_of(const Cards& cards) {
  Settings touched;
  for (const Held* held : cards) touched = overlaid(touched, held->saved);
  return Topics::of(touched, false);
}

std::vector<Result<void>> Guardian::reread(const Cards& cards, Topics topics) {
  std::vector<CardRef> refs;
  for (const Held* held : cards) refs.push_back(held->found.card);
  std::vector<Result<void>> outcomes;
  if (cards.empty()) return outcomes;
  for (const Result<CardState>& state : controls_.read(refs, topics)) {
    Held& held = *cards[outcomes.size()];
    const Settings believed = std::exchange(held.now, state ? state->settings : Settings{});
    held.read_at = Clock::now();
    if (held.found.state.locks_clocks)
      held.now = overlaid(held.now, {.sclk = believed.sclk, .mclk = believed.mclk});
    outcomes.push_back(state ? Result<void>() : about(held.found.card, state.error()));
  }
  return outcomes;
}

Result<void> Guardian::save(Held& held, const Settings& wanted) {
  const Settings saved = overlaid(narrowed(held.found.state.settings, wanted), held.saved);
  if (narrowed(wanted, saved) != wanted)
    return fail("card {}: what is on it now cannot be read, so it is not changed", held.found.card.number);
  if (saved != held.saved) {
    if (auto written = write_journal(folder_, source_, held.found.card, saved); !written) return written;
    held.saved = saved;
  }
  held.wanted = overlaid(saved, wanted);
  return {};
}

Result<void> Guardian::write(Held& held) {
  const auto remark = controls_.write(held.found.card, held.now, held.wanted);
  held.remark = remark.value_or("");
  if (!remark) return about(held.found.card, remark.error());
  return {};
}

Result<void> Guardian::compare(const Held& held) {
  const Settings seen = narrowed(held.now, held.wanted);
  // amd-smi leaves the level alone when the limit is the one in force.
  const bool level_stayed = held.wanted.clock_level == "manual" && seen.clock_level == held.saved.clock_level;
  if (grants(level_stayed ? overlaid(seen, {.clock_level = "manual"}) : seen, held.wanted)) return {};
  return fail("card {}: it was to have {}, but reads back {}{}{}", held.found.card.number,
              describe(held.wanted), describe(seen), held.remark.empty() ? "" : "; ", held.remark);
}

Result<void> Guardian::change(const Cards& cards) {
  Cards stale = cards;
  std::erase_if(stale, [](const Held* held) { return Clock::now() - held->read_at < kReadingLasts; });
  for (const Result<void>& read : reread(stale, topics_of(stale))) {
    if (!read) return read;
  }
  Cards in_order = cards;
  put_falling_caps_first(in_order);
  for (Held* held : in_order) {
    // A lock that NVML refused is known not to be there. On AMD only a read tells, and reads can mislead.
    held->written_to =
        held->written_to || (!held->found.state.locks_clocks && !grants(held->now, held->wanted));
    if (auto written = write(*held); !written) return written;
  }
  const auto reads = reread(cards, topics_of(cards));
  for (std::size_t index = 0; index < cards.size(); ++index) {
    if (auto same = reads[index].and_then([&] { return compare(*cards[index]); }); !same) return same;
  }
  return {};
}

Result<std::map<int, Settings>> Guardian::apply(const std::map<int, Settings>& wanted) {
  Cards cards;
  Result<void> outcome;
  for (Held& held : held_) {
    const auto settings = wanted.find(held.found.card.number);
    if (settings == wanted.end() || !outcome) continue;
    outcome = save(held, settings->second);
    cards.push_back(&held);
  }
  if (outcome) outcome = change(cards);
  if (!outcome) {
    const Result<void> undone = restore();
    return fail(outcome.error().cause, "{}{}", outcome.error().message,
                undone ? "" : "; and " + undone.error().message);
  }
  std::map<int, Settings> read_back;
  for (const Held* held : cards) {
    Settings& seen = read_back[held->found.card.number] = narrowed(held->now, held->wanted);
    if (held->found.state.locks_clocks) forget_clocks(seen, held->wanted);
  }
  return read_back;
}

Result<void> Guardian::restore(Duration timeout) {
  Result<void> restored = restore_once();
  for (Duration pause = kFirstPauseToRestore; !restored && pause <= timeout; pause *= 2) {
    std::this_thread::sleep_for(pause);
    timeout -= pause;
    restored = restore_once();
  }
  return restored;
}

Result<void> Guardian::restore_once() {
  Cards cards;
  for (Held& held : held_) {
    held.wanted = held.saved;
    if (held.saved != Settings{}) cards.push_back(&held);
  }
  // A card that cannot be read is still written to, and a write that fails may not have been needed.
  // Only the last read decides.
  reread(cards, topics_of(cards));
  put_falling_caps_first(cards);
  for (Held* held : cards) {
    if (held->written_to) forget_clocks(held->now, held->saved);
    if (held->written_to) held->now.power_cap_w.reset();
    if (const auto written = write(*held); !written) held->remark = written.error().message;
  }
  const auto reads = reread(cards, topics_of(cards));
  std::optional<Error> first_failure;
  std::vector<int> left;
  for (std::size_t index = 0; index < cards.size(); ++index) {
    Held& held = *cards[index];
    const auto done = reads[index].and_then([&] { return compare(held); }).and_then([&] {
      return folder_.remove(journal_name(held.found.card));
    });
    if (done) held.saved = {};
    if (done) held.written_to = false;
    if (!done && !first_failure) first_failure = done.error();
    if (!done) left.push_back(held.found.card.number);
  }
  if (left.empty()) return {};
  return fail("{} could not be put back ({}); run 'wattlap restore' once that is mended", name_cards(left),
              first_failure->message);
}

Result<void> Guardian::keep() {
  for (Held& held : held_) {
    // One that was not changed here may still hold a dead writer's settings.
    if (held.wanted == Settings{}) continue;
    if (auto removed = folder_.remove(journal_name(held.found.card)); !removed) return removed;
    held.saved = {};
  }
  return {};
}

void Guardian::announce_leaving() const {
  for (const Held& held : held_) held.lock.announce({holder_.pid, true});
}

}  // namespace wattlap
