#include "round/round_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/warnings.hpp"
#include "round/placement.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostGaps = 1000;
constexpr std::size_t kMostRanks = 1024;
/// Clients print their duration with two decimals.
constexpr double kRoundingOfDurationSec = 0.005;

std::vector<Observer*> led_by(Observer& first, std::vector<Observer*> rest) {
  std::erase(rest, nullptr);
  rest.insert(rest.begin(), &first);
  return rest;
}

void apply_length_check(const LengthCheck& check, RoundTally& tally) {
  if (place_of(check.window) >= tally.windows.size()) return;
  WindowTally& window = tally.windows[place_of(check.window)];
  for (const auto& [gpu, joules] : check.work_outside_j) window.cards[gpu].misplaced_j += joules;
  const double off_sec = std::abs(check.window_sec - check.reported_sec) - kRoundingOfDurationSec;
  if (off_sec <= 0) return;
  window.doubtful_sec += off_sec;
  if (window.time_is_known()) return;
  tally.explain_doubt(make_warning(
      "length_mismatch", {},
      fmt::format("a window lasted {:.2f} s, but the benchmark reports {:.2f} s; {}", check.window_sec,
                  check.reported_sec,
                  check.window_sec < check.reported_sec ? "its start was seen late, or its end early"
                                                        : "the duration came too late to trim it by")));
}

}  // namespace

RoundState::RoundState(Settings settings, std::vector<Observer*> observers, Observer* prompt_observer)
    : trimmer_(led_by(recorder_, std::move(observers)), settings.trims),
      sequencer_(led_by(trimmer_, {prompt_observer})),
      track_(settings.starts_in_boot) {}

void RoundState::begin(Instant now, std::optional<EdgeRead> opening) {
  last_change_ = now;
  sequencer_.add_boundary({.phase = track_.phase(), .left = now, .entered = now, .edge = std::move(opening)},
                          false, false);
}

RoundState::Entered RoundState::begin_unread(Instant now, bool command_waits) {
  last_change_ = now;
  const bool needs_edge = track_.phase() == Phase::measured;
  return {sequencer_.add_boundary({.phase = track_.phase(), .left = now, .entered = now}, needs_edge,
                                  command_waits),
          needs_edge};
}

void RoundState::resume(std::vector<Boundary> boundaries, Instant now) {
  for (Boundary& boundary : boundaries) {
    recorder_.on_boundary(boundary);
    if (&boundary != &boundaries.front()) track_.advance(boundary);
  }
  recorder_.on_samples_lost(now);
}

RoundState::Entered RoundState::enter(const PhaseChange& change) {
  const auto window = track_.window_of_count(change.phase);
  const Instant at = std::max(change.at, last_change_);
  Boundary boundary{.phase = change.phase,
                    .left = std::max(at - change.took, last_change_),
                    .entered = at,
                    .window_name = change.window_name,
                    .late = change.late};
  last_change_ = at;
  const bool needs_edge = track_.advance(boundary, !change.counts.work.empty());
  if (boundary.start_was_boot) ledger_.forget(Origin::output);
  if (boundary.closes_window) sequel_ = Sequel::none;
  if (window) ledger_.add(change.origin, *window, change.counts);
  window_name_ = change.window_name;
  return {sequencer_.add_boundary(std::move(boundary), needs_edge, change.command_waits), needs_edge};
}

void RoundState::add_sample(const Sample& sample) {
  if (!sample.cards.empty() && sequel_ != Sequel::worked_again) {
    const bool working = std::any_of(sample.cards.begin(), sample.cards.end(), [](const CardSample& card) {
      return card.gpu_busy_fraction && is_working(card);
    });
    if (!working) sequel_ = Sequel::rested;
    if (working && sequel_ == Sequel::rested) sequel_ = Sequel::worked_again;
  }
  sequencer_.add_sample(sample);
}

bool RoundState::add_counts(Origin origin, const Counts& counts) {
  const auto window = track_.window_of_count();
  if (!window) return false;
  // Once the cards have worked again, a second count may be the next run's warm-up, or more of the summary.
  if (track_.phase() != Phase::measured && sequel_ == Sequel::worked_again) {
    for (const auto& entry : counts.work) {
      if (!ledger_.has(origin, *window, entry.first)) continue;
      ledger_.doubt(origin, entry.first);
      return false;
    }
  }
  ledger_.add(origin, *window, counts);
  return true;
}

std::optional<WindowNumber> RoundState::add_mark_of_rank(int rank, Phase phase, const Counts& counts) {
  // A rank that opens no windows of its own only adds its work to the round's present one.
  if (phase == Phase::measured && ranks_.size() < kMostRanks) ranks_.try_emplace(rank, true);
  auto window = track_.window_of_count();
  if (const auto own = ranks_.find(rank); own != ranks_.end()) {
    const auto its_window = own->second.window_of_count(phase);
    if (!its_window || std::abs(*its_window - (track_.windows_opened() - 1)) <= 1) window = its_window;
    Boundary boundary{.phase = phase};
    own->second.advance(boundary, !counts.work.empty());
  }
  if (window) ledger_.add(Origin::mark, *window, counts);
  return window;
}

void RoundState::add_gap(Gap gap) {
  if (gaps_.size() < kMostGaps) {
    gaps_.push_back(std::move(gap));
    return;
  }
  gaps_.back().from = std::min(gaps_.back().from, gap.from);
  gaps_.back().to = std::max(gaps_.back().to, gap.to);
}

RoundTally RoundState::tally(Instant now, int generation) const {
  Recorder recorder = recorder_;
  trimmer_.replay(recorder);
  const auto held = sequencer_.held_since();
  if (held || track_.phase())
    recorder.on_boundary({.left = held.value_or(now), .entered = held.value_or(now)});
  recorder.admit(generation, now);
  RoundTally tally = std::move(recorder).take_tally();
  tally.work = ledger_.sort_into(tally.windows);
  for (const LengthCheck& check : trimmer_.length_checks()) apply_length_check(check, tally);
  for (const Gap& gap : gaps_) tally.add_gap(gap);
  return tally;
}

}  // namespace wattlap
