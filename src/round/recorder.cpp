#include "round/recorder.hpp"

#include <utility>

namespace wattlap {
namespace {

double after(Instant later, Instant earlier) {
  return std::max(0.0, to_seconds(later - earlier));
}

EdgeSlack slack_of(const ReadSpan& opening, Instant start, const ReadSpan& closing, Instant end) {
  const double early_open = after(start, opening.began);
  const double late_open = after(opening.ended, start);
  const double early_close = after(end, closing.began);
  const double late_close = after(closing.ended, end);
  return {.outside_sec = early_open + late_close,
          .missed_sec = late_open + early_close,
          .farthest_sec = std::max(early_open, late_open) + std::max(early_close, late_close)};
}

const Counters& counters_of(const EdgeRead& edge, int gpu) {
  static const Counters none;
  const auto found = edge.counters.find(gpu);
  return found == edge.counters.end() ? none : found->second;
}

void note_what_was_given(const EdgeRead& edge, std::map<int, CardTally>& cards) {
  for (const auto& [gpu, counters] : edge.counters) {
    CardTally& card = cards[gpu];
    card.gave_ticks = card.gave_ticks || counters.ticks;
    card.gave_energy = card.gave_energy || counters.energy_uj;
    card.ticks_are_host_time = card.ticks_are_host_time || counters.ticks_are_host_time();
    for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
      card.gave_cause[cause] = card.gave_cause[cause] || counters.limited_ticks[cause];
    }
  }
  for (const auto& [gpu, slow] : edge.slow) {
    if (!slow.power_cap_w) continue;
    cards[gpu].power_cap_w.add(*slow.power_cap_w);
    ++cards[gpu].edges_with_cap;
  }
}

/// Slow readings are up to a second old in the samples, so the close has the last word on them.
void note_closing_state(const EdgeRead& edge, std::map<int, CardTally>& cards) {
  for (const auto& [gpu, slow] : edge.slow) {
    const auto card = cards.find(gpu);
    if (card == cards.end()) continue;
    card->second.closing_vram_fraction = std::max(card->second.closing_vram_fraction, slow.vram_fraction);
    if (slow.sclk_limit_mhz && card->second.sclk_limit_mhz.count() > 0)
      card->second.sclk_limit_mhz.add(*slow.sclk_limit_mhz);
  }
}

void record_node(const NodeSample& sample, double phase_at_sec, NodeTally& node) {
  constexpr double kHeldFromShareOfLimit = 0.99;
  if (!sample.power_w || !sample.limit_w) return;
  node.power_w.add(phase_at_sec, sample.power_w);
  node.limit_w.add(*sample.limit_w);
  if (*sample.power_w / *sample.limit_w >= kHeldFromShareOfLimit) ++node.samples_held;
}

void drop_stalled(CounterChange& change, CardTally& card, double time_sec) {
  constexpr double kShareThatMatters = 0.02;
  const StallWatch::Losses lost = std::exchange(card.stalls, {}).losses();
  if (change.energy_uj && lost.energy_sec > kShareThatMatters * time_sec) {
    change.energy_uj.reset();
    card.energy_stalled = true;
  }
  if (lost.throttle_sec > kShareThatMatters * time_sec) change = {};
}

CardWindow add_window(CardTally& card, const CounterChange& change, double time_sec) {
  card.ticks.add_window(change.ticks);
  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
    card.limited_ticks[cause].add_window(change.limited_ticks[cause]);
  }
  card.energy_uj.add_window(change.energy_uj);

  const PowerIntegral integral = std::exchange(card.open_window, {});
  if (integral.samples() > 0) {
    card.integrated_j += integral.joules(time_sec);
    card.integrated_sec += time_sec;
  }
  return {.power_share = change.share(kPowerCause),
          .energy_uj = change.energy_uj,
          .integrated_j = integral.joules(time_sec),
          .samples = integral.samples(),
          .longest_gap_sec = integral.longest_gap_sec(time_sec)};
}

}  // namespace

void Recorder::on_sample(const Sample& sample) {
  ++tally_.samples_read;
  tally_.read_time.add(sample.span.length());
  if (!sample.failures.empty()) tally_.sample_errors.add(sample.card_error());
  tally_.node.limited = tally_.node.limited || sample.node.limited;
  if (sample.node.limited && !sample.node.power_w) ++tally_.node.errors;
  if (!phase_) return;
  const double round_at_sec = after(sample.span.middle(), *tally_.began);
  for (const CardSample& card : sample.cards)
    tally_.cards[card.gpu].active_region.add(round_at_sec, card.gpu_busy_fraction, card.power_w);
  if (sample.span.began < stretch_start_) return;

  const double stretch_at_sec = to_seconds(sample.span.middle() - stretch_start_);
  const double phase_at_sec = *tally_.phase_sec[index_of(*phase_)] + stretch_at_sec;
  if (phase_ == Phase::measured) {
    ++tally_.measured_samples;
    record_node(sample.node, phase_at_sec, tally_.node);
  }
  for (const CardSample& card : sample.cards) {
    if (phase_ == Phase::measured) {
      record_measured(card, phase_at_sec, stretch_at_sec);
    } else {
      tally_.cards[card.gpu].power_w[index_of(*phase_)].add(phase_at_sec, card.power_w);
    }
  }
  if (phase_ != Phase::measured) return;
  for (const auto& [gpu, counters] : sample.counters) watch_for_stalls(gpu, counters, sample.span);
}

void Recorder::watch_for_stalls(int gpu, const Counters& counters, const ReadSpan& span) {
  if (const auto card = tally_.cards.find(gpu); card != tally_.cards.end())
    card->second.stalls.add_counters(counters, span.ended);
}

void Recorder::on_samples_lost() {
  for (std::size_t index = 0; index < kPhaseNames.size(); ++index)
    tally_.samples_lost[index] = tally_.phase_sec[index].has_value();
}

void Recorder::record_measured(const CardSample& sample, double phase_at_sec, double window_at_sec) {
  CardTally& card = tally_.cards[sample.gpu];
  card.power_w[index_of(Phase::measured)].add(phase_at_sec, sample.power_w);
  if (sample.power_w) {
    card.open_window.add(window_at_sec, *sample.power_w);
    card.stalls.add_power(*sample.power_w);
  }
  card.sclk_mhz.add(phase_at_sec, sample.sclk.awake_mean_mhz());
  if (sample.sclk.dies_read > 0) card.sclk_mhz.coverage.add(phase_at_sec);
  if (sample.sclk.limit_mhz) card.sclk_limit_mhz.add(*sample.sclk.limit_mhz);
  card.vram_fraction.add(phase_at_sec, sample.vram_fraction);
  card.gpu_busy_fraction.add(phase_at_sec, sample.gpu_busy_fraction);
  for (std::size_t index = 0; index < kPlainStats.size(); ++index)
    card.plain_stats[index].add(phase_at_sec, sample.*kPlainStats[index].reading);
  if (sample.hotspot_c) card.hotspot_c.add(phase_at_sec, *sample.hotspot_c);
  if (sample.power_cap_w) card.power_cap_w.add(*sample.power_cap_w);
}

void Recorder::on_boundary(const Boundary& boundary) {
  if (boundary.edge && boundary.edge->error) tally_.counter_errors.add(*boundary.edge->error);
  if (!tally_.began) tally_.began = boundary.left;
  if (boundary.start_was_boot) relabel_start_as_boot();

  // A window is as short as the boundary allows. The time that its read took goes to the phase beside it.
  const bool leaves_window = phase_ == Phase::measured;
  const bool enters_window = boundary.phase == Phase::measured;
  const Instant end = enters_window && !leaves_window ? boundary.entered : boundary.left;
  if (leaves_window) close_window(boundary);
  tally_.ended_measuring = leaves_window && !boundary.phase;
  if (phase_) *tally_.phase_sec[index_of(*phase_)] += after(end, stretch_start_);

  phase_ = boundary.phase;
  stretch_start_ = enters_window ? boundary.entered : boundary.left;
  if (phase_ && !tally_.phase_sec[index_of(*phase_)]) tally_.phase_sec[index_of(*phase_)] = 0.0;
  if (enters_window) {
    window_name_ = boundary.window_name;
    opening_edge_ = boundary.edge;
    if (!opening_edge_) return;
    for (const auto& [gpu, counters] : opening_edge_->counters)
      watch_for_stalls(gpu, counters, opening_edge_->span);
  }
}

void Recorder::close_window(const Boundary& boundary) {
  static const EdgeRead unread;
  const EdgeRead& opening = opening_edge_ ? *opening_edge_ : unread;
  const EdgeRead& closing = boundary.edge ? *boundary.edge : unread;
  note_what_was_given(opening, tally_.cards);
  note_what_was_given(closing, tally_.cards);
  note_closing_state(closing, tally_.cards);
  for (const auto& [gpu, counters] : closing.counters) watch_for_stalls(gpu, counters, closing.span);

  WindowTally window{
      .name = window_name_, .start = stretch_start_, .time_sec = after(boundary.left, stretch_start_)};
  if (!opening.counters.empty() && !closing.counters.empty()) {
    window.slack = slack_of(opening.span, stretch_start_, closing.span, boundary.left);
    tally_.slack += *window.slack;
    ++tally_.windows_with_counters;
  }
  std::map<int, CounterChange> changes;
  for (const auto& [gpu, card] : tally_.cards) {
    changes[gpu] = CounterChange::between(counters_of(opening, gpu), opening.span, counters_of(closing, gpu),
                                          closing.span);
    tick_rate_confirmed_ = tick_rate_confirmed_ || changes[gpu].pace == CounterChange::Pace::usual;
  }
  if (samples_before_window_ == tally_.measured_samples) tally_.unsampled_sec += window.time_sec;
  samples_before_window_ = tally_.measured_samples;
  const bool listed = tally_.windows.size() < kMostWindowsListed;
  for (auto& [gpu, card] : tally_.cards) {
    CounterChange& change = changes[gpu];
    if (change.pace == CounterChange::Pace::too_few_ticks) {
      // Once this node has shown the usual rate, too few ticks mean that the firmware stalled on the way.
      card.ticks_doubted = card.ticks_doubted || !tick_rate_confirmed_;
      if (tick_rate_confirmed_) change = {};
    }
    drop_stalled(change, card, window.time_sec);
    const CardWindow summed = add_window(card, change, window.time_sec);
    if (listed) window.cards[gpu] = summed;
  }
  ++tally_.windows_total;
  if (listed) tally_.windows.push_back(std::move(window));
}

/// No window has closed yet, so nothing is undone: the measured sums start afresh.
void Recorder::relabel_start_as_boot() {
  for (auto& [gpu, card] : tally_.cards) {
    CardTally fresh{.active_region = card.active_region};
    fresh.power_w[index_of(Phase::boot)] = card.measured_power_w();
    card = fresh;
  }
  tally_.measured_samples = 0;
  tally_.node = {.limited = tally_.node.limited, .errors = tally_.node.errors};
  tally_.samples_lost[index_of(Phase::boot)] =
      std::exchange(tally_.samples_lost[index_of(Phase::measured)], false);
  tally_.phase_sec = {};
  tally_.phase_sec[index_of(Phase::boot)] = 0.0;
  phase_ = Phase::boot;
}

}  // namespace wattlap
