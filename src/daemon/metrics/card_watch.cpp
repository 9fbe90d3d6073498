#include "daemon/metrics/card_watch.hpp"

#include <utility>

namespace wattlap {
namespace {

/// Long enough to weigh the counter against the samples.
constexpr Duration kEnergyJudgedOver = std::chrono::seconds(4);

}  // namespace

void CardWatch::add_sample(const CardSample& card, const Sample& sample, Duration lasts) {
  sample_.set(card, sample.span.middle() + lasts);
  missed_last_ = false;
  why_silent_.reset();
  track_.add_sample(card, sample, lasts);
  // Where counters come too, the stretch ends at one of their readings.
  if (sample.span.middle() - counted_until_ > 2 * lasts) update_energy(sample.span.middle());
}

void CardWatch::update_energy(Instant now) {
  if (!booked_until_) booked_until_ = now;
  const EnergyChange change = track_.energy_between(*booked_until_, now);
  // A total goes on from reading to reading, so when exactly each was made does not matter to it.
  const bool by_counter = change.counted && change.fault != CounterFault::stalled;
  const double joules = by_counter ? change.counted->value : change.bridged_j;
  energy_j_ = std::max(energy_j_, booked_j_ + joules);
  if (now - *booked_until_ >= kEnergyJudgedOver) {
    booked_j_ += joules;
    booked_until_ = now;
    energy_disputed_ = change.fault == CounterFault::disputed && !change.best->is_within(tolerance::kEnergy);
  }
  const Instant needed_from = std::min(*booked_until_, track_.last_tick().value_or(now));
  track_.merge_between(*booked_until_, now);
  track_.forget_before(std::max(needed_from, *booked_until_ - kEnergyJudgedOver));
}

void CardWatch::add_counters(const Counters& counters, const ReadSpan& span, Duration lasts) {
  const auto before = track_.last_tick();
  track_.add_counters(counters, span);
  if (before && track_.last_tick() != before) {
    const double elapsed_sec = to_seconds(*track_.last_tick() - *before);
    const auto change = track_.throttle_between(*before, *track_.last_tick());
    // Cutting each short stretch's share to 1 would lose the steps that fall across two of them.
    Shares shares;
    for (std::size_t cause = 0; change && cause < shares.size(); ++cause) {
      if (!change->causes[cause]) continue;
      throttled_sec_[cause] += change->causes[cause]->seconds;
      shares[cause] = change->causes[cause]->seconds / elapsed_sec;
    }
    shares_.set(shares, span.ended + lasts);
  }
  if (!counters.energy_uj) return;
  counted_until_ = span.ended;
  update_energy(span.ended);
}

void CardWatch::restart_counters() {
  track_ = {};
  booked_until_.reset();
  booked_j_ = energy_j_;
  shares_.spoil();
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
  return last != nullptr && last->power_w && !energy_disputed_ ? std::optional(energy_j_) : std::nullopt;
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
