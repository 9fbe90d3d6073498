#include "round/window_tally.hpp"

namespace wattlap {

void EnergySum::add(const std::optional<Bounded>& more, double more_sec) {
  if (!more) return;
  joules += *more;
  seconds += more_sec;
}

std::optional<Bounded> EnergySum::over(double all_sec) const {
  if (seconds <= 0) return std::nullopt;
  return joules + Bounded{0, 1, 2} * (joules.value / seconds * std::max(0.0, all_sec - seconds));
}

void CardSums::add(const EnergyChange& change, double seconds) {
  const auto with_missed = [&](const std::optional<Bounded>& joules) {
    return joules ? std::optional(joules->widened(power_missed_sec * change.most_w)) : std::nullopt;
  };
  energy.add(change.by_counter ? change.best : with_missed(change.best), seconds);
  counted.add(change.counted, seconds);
  sampled.add(with_missed(change.sampled), seconds);
  partly_sampled = partly_sampled || (change.best && !change.by_counter);
  samples_contradicted = samples_contradicted || change.samples_contradicted;
  fault = std::max(fault, change.fault);
  most_w = std::max(most_w, change.most_w);
}

void CardSums::add(const ThrottleChange& change) {
  ticks += change.ticks;
  for (std::size_t cause = 0; cause < causes.size(); ++cause) {
    const auto& throttled = change.causes[cause];
    if (!throttled) continue;
    ++causes[cause].windows;
    causes[cause].ticks += std::min(throttled->ticks, change.ticks);
    causes[cause].least_sec += throttled->least_sec;
    causes[cause].most_sec += throttled->most_sec;
  }
}

CardSums& CardSums::operator+=(const CardSums& other) {
  for (const auto sum : {&CardSums::energy, &CardSums::counted, &CardSums::sampled})
    (this->*sum).add((other.*sum).joules, (other.*sum).seconds);
  partly_sampled = partly_sampled || other.partly_sampled;
  samples_contradicted = samples_contradicted || other.samples_contradicted;
  fault = std::max(fault, other.fault);
  most_w = std::max(most_w, other.most_w);
  clock_missed_sec += other.clock_missed_sec;
  misplaced_j += other.misplaced_j;
  ticks += other.ticks;
  for (std::size_t cause = 0; cause < causes.size(); ++cause) {
    causes[cause].windows += other.causes[cause].windows;
    causes[cause].ticks += other.causes[cause].ticks;
    causes[cause].least_sec += other.causes[cause].least_sec;
    causes[cause].most_sec += other.causes[cause].most_sec;
  }
  clock_mhz_sec += other.clock_mhz_sec;
  awake_sec += other.awake_sec;
  return *this;
}

const CardSums& WindowTally::card(int gpu) const {
  static const CardSums unread;
  const auto found = cards.find(gpu);
  return found == cards.end() ? unread : found->second;
}

WindowTally& WindowTally::operator+=(const WindowTally& later) {
  if (count == 0) start = later.start;
  end = later.end;
  count += later.count;
  time_sec += later.time_sec;
  late_sec += later.late_sec;
  doubtful_sec += later.doubtful_sec;
  blind_sec += later.blind_sec;
  with_counters += later.with_counters;
  slack.either_side_sec += later.slack.either_side_sec;
  slack.farthest_sec += later.slack.farthest_sec;
  for (const auto& [gpu, sums] : later.cards) cards[gpu] += sums;
  return *this;
}

}  // namespace wattlap
