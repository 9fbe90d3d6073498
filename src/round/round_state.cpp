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
constexpr std::ptrdiff_t kMostKinds = 100;
constexpr std::uint64_t kMostMarksWaiting = 2000;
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
  tally.explain_caveat(make_warning(
      Warn::length_mismatch, {},
      fmt::format("a window lasted {:.2f} s, but the benchmark reports {:.2f} s; {}", check.window_sec,
                  check.reported_sec,
                  check.window_sec < check.reported_sec ? "its start was seen late, or its end early"
                                                        : "the duration came too late to trim it by")));
}

}  // namespace

RoundState::RoundState(const Settings& settings, std::vector<Observer*> observers, Observer* prompt_observer)
    : progress_{.phases = PhaseTrack(settings.starts_in_boot)},
      trimmer_(led_by(progress_.recorder, std::move(observers)), settings.trims),
      sequencer_(led_by(trimmer_, {prompt_observer})),
      edge_wait_(settings.query_timeout),
      own_rank_(settings.own_rank) {
  if (settings.source_hung) edge_wait_.note_timeout();
}

void RoundState::begin(Instant now, std::optional<EdgeRead> opening) {
  progress_.last_change = now;
  if (opening) edge_wait_.note(*opening);
  add_boundary({.phase = progress_.phases.phase(), .left = now, .entered = now, .edge = std::move(opening)},
               false, false);
}

RoundState::Wait RoundState::begin_unread(Instant now, bool command_waits) {
  progress_.last_change = now;
  return add_boundary({.phase = progress_.phases.phase(), .left = now, .entered = now},
                      progress_.phases.phase() == Phase::measured, command_waits);
}

void RoundState::replay(std::vector<Boundary> boundaries) {
  for (Boundary& boundary : boundaries) {
    progress_.recorder.on_boundary(boundary);
    if (&boundary != &boundaries.front()) progress_.phases.advance(boundary);
    progress_.last_change = boundary.left;
  }
  progress_.marks.moved_phase = boundaries.size() > 1;
}

RoundState::Wait RoundState::add_boundary(Boundary boundary, bool needs_edge, bool command_waits) {
  const Instant now = boundary.entered;
  const bool is_end = !boundary.phase;
  const bool held = needs_edge && command_waits && source_is_worth_waiting_for();
  const Ticket ticket = sequencer_.add_boundary(std::move(boundary), needs_edge, held);
  awaited_ = held ? std::optional(ticket) : std::nullopt;
  // The end of the round also waits for a read that an earlier mark chose not to wait for.
  return {ticket, held || is_end ? now + edge_wait_.limit() : now};
}

void RoundState::add_edge(const EdgeRead& edge, Instant asked, Instant now) {
  edge_wait_.note(edge);
  if (edge.timed_out && awaited_) edge_wait_.note_timeout();
  sequencer_.add_edge(edge, asked, now);
  if (awaited_ && sequencer_.complete(*awaited_)) awaited_.reset();
}

bool RoundState::wait_is_over(const Wait& wait, Instant now) {
  if (sequencer_.complete(wait.ticket)) return true;
  if (now >= wait.deadline && awaited_ == wait.ticket) stop_waiting(now);
  return now >= wait.deadline;
}

void RoundState::stop_waiting(Instant now) {
  awaited_.reset();
  edge_wait_.note_timeout();
  edge_wait_.note({});
  sequencer_.stop_waiting(now);
}

Result<RoundState::Wait> RoundState::take(const Mark& mark, Instant arrived) {
  if (moves_phase(mark) && sequencer_.boundaries_waiting() >= kMostMarksWaiting) {
    const std::string why = fmt::format("{} marks were still waiting for their counters", kMostMarksWaiting);
    add_gap({arrived, Instant::max(), make_warning(Warn::marks_lost, {}, "a mark was lost, since " + why)});
    progress_.marks.lost_work = progress_.marks.lost_work || !mark.work.empty();
    return fail("{}", why);
  }
  std::set<std::string>& kinds = progress_.kinds_marked;
  const auto new_kinds = std::count_if(mark.work.begin(), mark.work.end(),
                                       [&](const auto& count) { return !kinds.contains(count.first); });
  if (std::ssize(kinds) + new_kinds > kMostKinds) {
    const std::string why = fmt::format("a round counts {} kinds of work at most", kMostKinds);
    refuse_mark(why, mark, arrived);
    return fail("{}", why);
  }
  for (const auto& count : mark.work) kinds.insert(count.first);
  return apply_valid_mark(mark, arrived);
}

void RoundState::refuse_mark(const std::string& why, std::optional<Mark> salvaged, Instant arrived) {
  progress_.marks.last_refusal = why;
  if (!salvaged) return;
  // The benchmark goes on to its next phase all the same.
  progress_.marks.lost_work = true;
  apply_valid_mark({.phase = salvaged->phase, .wait = false, .rank = std::move(salvaged->rank)}, arrived);
}

RoundState::Wait RoundState::apply_valid_mark(const Mark& mark, Instant arrived) {
  const Counts counts{mark.work, mark.latency_ms};
  if (moves_phase(mark)) {
    lead_rank_wait_ = enter({.phase = mark.phase,
                             .window_name = mark.window_name,
                             .at = arrived,
                             .took = from_seconds(mark.took_sec),
                             .command_waits = mark.wait,
                             .counts = counts});
  } else {
    add_mark_of_rank(mark.rank->number, mark.phase, counts);
  }
  return mark.wait ? lead_rank_wait_ : Wait{};
}

RoundState::Wait RoundState::enter(const PhaseChange& change) {
  if (change.phase) progress_.marks.moved_phase = true;
  if (progress_.marks.came_from_other_ranks && !progress_.marks.moved_phase) {
    add_gap({{},
             Instant::max(),
             make_warning(Warn::marks_ignored, {},
                          "marks came only from local ranks other than 0, so no phase was entered")});
  }
  const auto window = progress_.phases.window_of_count(change.phase);
  const Instant at = std::max(change.at, progress_.last_change);
  Boundary boundary{.phase = change.phase,
                    .left = std::max(at - change.took, progress_.last_change),
                    .entered = at,
                    .window_name = change.window_name,
                    .late = change.late};
  progress_.last_change = at;
  const bool needs_edge = progress_.phases.advance(boundary, !change.counts.work.empty());
  if (boundary.start_was_boot) progress_.ledger.forget(Origin::output);
  if (boundary.closes_window) progress_.after_window = AfterWindow::none;
  if (window) progress_.ledger.add(change.origin, *window, change.counts);
  window_name_ = change.window_name;
  return add_boundary(std::move(boundary), needs_edge, change.command_waits);
}

void RoundState::add_sample(const Sample& sample) {
  if (!sample.cards.empty() && progress_.after_window != AfterWindow::worked_again) {
    const bool working = std::any_of(sample.cards.begin(), sample.cards.end(), [](const CardSample& card) {
      return card.gpu_busy_fraction && is_working(card);
    });
    if (!working) progress_.after_window = AfterWindow::rested;
    if (working && progress_.after_window == AfterWindow::rested)
      progress_.after_window = AfterWindow::worked_again;
  }
  sequencer_.add_sample(sample);
}

bool RoundState::add_counts(Origin origin, const Counts& counts) {
  const auto window = progress_.phases.window_of_count();
  if (!window) return false;
  // Once the cards have worked again, a second count may be the next run's warm-up, or more of the summary.
  if (progress_.phases.phase() != Phase::measured && progress_.after_window == AfterWindow::worked_again) {
    for (const auto& entry : counts.work) {
      if (!progress_.ledger.has(origin, *window, entry.first)) continue;
      progress_.ledger.mark_unplaced(origin, entry.first);
      return false;
    }
  }
  progress_.ledger.add(origin, *window, counts);
  return true;
}

/// It may be a mark behind or ahead of the leader.
void RoundState::add_mark_of_rank(int rank, Phase phase, const Counts& counts) {
  progress_.marks.came_from_other_ranks = true;
  // A rank that opens no windows of its own only adds its work to the round's present one.
  if (phase == Phase::measured && progress_.ranks.size() < kMostRanks)
    progress_.ranks.try_emplace(rank, true);
  auto window = progress_.phases.window_of_count();
  if (const auto own = progress_.ranks.find(rank); own != progress_.ranks.end()) {
    const auto its_window = own->second.window_of_count(phase);
    if (!its_window || std::abs(*its_window - (progress_.phases.windows_opened() - 1)) <= 1)
      window = its_window;
    Boundary boundary{.phase = phase};
    own->second.advance(boundary, !counts.work.empty());
  }
  if (window) progress_.ledger.add(Origin::mark, *window, counts);
}

void RoundState::add_gap(Gap gap) {
  if (progress_.gaps.size() < kMostGaps) {
    progress_.gaps.push_back(std::move(gap));
    return;
  }
  progress_.gaps.back().from = std::min(progress_.gaps.back().from, gap.from);
  progress_.gaps.back().to = std::max(progress_.gaps.back().to, gap.to);
}

RoundTally RoundState::tally(Instant now, int generation) const {
  Recorder recorder = progress_.recorder;
  trimmer_.replay(recorder);
  const auto held = sequencer_.held_since();
  if (held || progress_.phases.phase())
    recorder.on_boundary({.left = held.value_or(now), .entered = held.value_or(now)});
  recorder.admit(generation, now);
  RoundTally tally = std::move(recorder).take_tally();
  tally.marks = progress_.marks;
  tally.work = progress_.ledger.sort_into(tally.windows);
  for (const LengthCheck& check : trimmer_.length_checks()) apply_length_check(check, tally);
  for (const Gap& gap : progress_.gaps) tally.add_gap(gap);
  return tally;
}

}  // namespace wattlap
