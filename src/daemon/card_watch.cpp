#include "daemon/card_watch.hpp"

#include <utility>

#include "round/counter_sum.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeToJudgeCounter = std::chrono::seconds(2);
constexpr int kReadsToJudgeCounter = 4;
constexpr double kFactorToDistrustCounter = 2;

}  // namespace

void EnergyMeter::add_power(double watts, Instant at, Duration longest_gap) {
  const auto last = std::exchange(last_power_, std::pair{watts, at});
  if (!last || at - last->second > longest_gap) return;
  const double added = (watts + last->first) / 2 * to_seconds(at - last->second);
  integrated_j_ += added;
  integrated_for_ += at - last->second;
  if (!follows_counter_) joules_ += added;
  // A counter that is no longer read at all is judged too.
  if (integrated_for_ > 2 * longest_gap && counter_reads_ == 0) judge_counter();
}

void EnergyMeter::add_counter(std::uint64_t microjoules, Instant at, Duration longest_gap) {
  const auto last = std::exchange(last_counter_uj_, microjoules);
  // One that fell was reset.
  const double added = last && microjoules >= *last ? static_cast<double>(microjoules - *last) / 1e6 : 0;
  // No samples cover a gap, so it is no part of the comparison.
  const bool gap = at - std::exchange(last_counted_, at) > longest_gap;
  if (!gap) counted_j_ += added;
  if (gap && !follows_counter_) across_gaps_j_ += added;
  if (follows_counter_) joules_ += added;
  if (++counter_reads_ >= kReadsToJudgeCounter && integrated_for_ >= kTimeToJudgeCounter) judge_counter();
}

void EnergyMeter::judge_counter() {
  const bool too_low = counted_j_ * kFactorToDistrustCounter < integrated_j_;
  if (follows_counter_ && too_low) joules_ += integrated_j_ - counted_j_;
  follows_counter_ = !too_low && counted_j_ < integrated_j_ * kFactorToDistrustCounter;
  const double owed_j = std::exchange(across_gaps_j_, 0);
  if (follows_counter_) joules_ += owed_j;
  if (counter_reads_ == 0) last_counter_uj_.reset();
  counted_j_ = integrated_j_ = 0;
  integrated_for_ = {};
  counter_reads_ = 0;
}

void CardWatch::add_sample(const CardSample& sample, Instant at, Duration lasts) {
  sample_.set(sample, at + lasts);
  missed_last_ = false;
  why_silent_.reset();
  if (sample.power_w) energy_.add_power(*sample.power_w, at, lasts);
}

/// Nothing if the counters have not moved far enough to tell. Shares that are all unread mean a reset.
std::optional<CardWatch::Shares> CardWatch::shares_since_base(const Counters& counters,
                                                              const ReadSpan& span) const {
  const auto& [before, read_before] = *base_;
  if (counters.ticks == before.ticks) return std::nullopt;
  Shares shares;
  if (!counters.ticks_are_host_time()) {
    const auto change = CounterChange::between(before, read_before, counters, span);
    // Too few ticks, after a stretch in which none came, tell nothing of that stretch.
    if (change.pace == CounterChange::Pace::too_few_ticks && shares_.at(span.ended) == nullptr) return shares;
    for (std::size_t cause = 0; cause < shares.size(); ++cause) shares[cause] = change.share(cause);
    return shares;
  }
  // Cutting each short stretch's share to 1 would lose the steps that fall across two of them.
  if (!counters.ticks || !before.ticks) return shares;
  const std::uint64_t ticks = *counters.ticks - *before.ticks;
  for (std::size_t cause = 0; cause < shares.size(); ++cause) {
    const auto from = before.limited_ticks[cause];
    const auto to = counters.limited_ticks[cause];
    if (from && to >= from && *to - *from <= ticks + 2 * counters.step_ticks)
      shares[cause] = static_cast<double>(*to - *from) / static_cast<double>(ticks);
  }
  return shares;
}

void CardWatch::add_counters(const Counters& counters, const ReadSpan& span, Duration lasts) {
  if (counters.energy_uj) energy_.add_counter(*counters.energy_uj, span.middle(), lasts);
  if (base_ && base_->first.ticks) {
    const auto shares = shares_since_base(counters, span);
    if (!shares) return;
    const double elapsed_sec = counters.ticks_are_host_time() && counters.ticks
                                   ? static_cast<double>(*counters.ticks - *base_->first.ticks) / 1e9
                                   : to_seconds(span.middle() - base_->second.middle());
    for (std::size_t cause = 0; cause < shares->size(); ++cause)
      throttled_sec_[cause] += (*shares)[cause].value_or(0) * elapsed_sec;
    shares_.set(*shares, span.ended + lasts);
  }
  base_ = {counters, span};
}

std::optional<CardSample> CardWatch::sample(Instant now) const {
  const CardSample* last = sample_.at(now);
  if (last == nullptr) return std::nullopt;
  CardSample whole = *last;
  if (const auto* cap = cap_w_.at(now); cap != nullptr && !whole.power_cap_w) whole.power_cap_w = *cap;
  return whole;
}

std::optional<double> CardWatch::energy_j(Instant now) const {
  const CardSample* last = sample_.at(now);
  return last != nullptr && last->power_w ? std::optional(energy_.joules()) : std::nullopt;
}

std::optional<double> CardWatch::throttled_sec(std::size_t cause, Instant now) const {
  const Shares* shares = shares_.at(now);
  return shares != nullptr && (*shares)[cause] && sample_.at(now) != nullptr
             ? std::optional(throttled_sec_[cause])
             : std::nullopt;
}

std::optional<double> CardWatch::power_throttle_share(Instant now) const {
  return throttled_sec(kPowerCause, now) ? (*shares_.at(now))[kPowerCause] : std::nullopt;
}

}  // namespace wattlap
