#pragma once

#include "device/card.hpp"
#include "device/readings.hpp"

namespace wattlap {

/// A value that counts only for so long after it was read.
template <typename T>
class Perishable {
 public:
  void set(T value, Instant until) {
    value_ = std::move(value);
    until_ = until;
  }
  void spoil() { until_ = {}; }

  /// Null once it has gone stale.
  const T* at(Instant now) const { return now < until_ ? &value_ : nullptr; }

 private:
  T value_{};
  Instant until_;
};

/// A card's energy since the daemon started. It follows the counter while that agrees with the power
/// samples, and the samples otherwise: some counters stand still, or count in another unit.
class EnergyMeter {
 public:
  void add_power(double watts, Instant at, Duration longest_gap);
  void add_counter(std::uint64_t microjoules, Instant at, Duration longest_gap);
  double joules() const { return joules_; }

 private:
  void judge_counter();

  double joules_ = 0;
  bool follows_counter_ = false;
  std::optional<std::pair<double, Instant>> last_power_;
  std::optional<std::uint64_t> last_counter_uj_;
  Instant last_counted_;
  double across_gaps_j_ = 0;  ///< Owed, if the counter turns out to be sound.
  // Since the counter was last judged.
  double counted_j_ = 0;
  double integrated_j_ = 0;
  Duration integrated_for_{};
  int counter_reads_ = 0;
};

/// What the daemon knows of one card now: its last readings, and its totals since the daemon started.
class CardWatch {
 public:
  explicit CardWatch(Card card) : card_(std::move(card)) {}

  const Card& card() const { return card_; }

  // `lasts` is for how long a reading stands for the present.
  void add_sample(const CardSample& sample, Instant at, Duration lasts);
  void add_counters(const Counters& counters, const ReadSpan& span, Duration lasts);
  void add_cap(std::optional<double> watts, Duration lasts) { cap_w_.set(watts, Clock::now() + lasts); }
  void add_errors(const ErrorCounts& counts, Duration lasts) { errors_.set(counts, Clock::now() + lasts); }
  /// `why` is empty where the source is at fault. One miss that may be another card's does not make it
  /// silent.
  void note_failure(const std::optional<std::string>& why, bool is_named) {
    why_silent_ = is_named || missed_last_ ? why : std::nullopt;
    missed_last_ = true;
    sample_.spoil();
  }

  const std::optional<std::string>& why_silent() const { return why_silent_; }

  /// Nothing unless the card is answering.
  std::optional<CardSample> sample(Instant now) const;

  std::optional<double> energy_j(Instant now) const;
  std::optional<double> throttled_sec(std::size_t cause, Instant now) const;

  /// Between the last two reads of the counters. It may pass 1, where they move in steps.
  std::optional<double> power_throttle_share(Instant now) const;

  const ErrorCounts* errors(Instant now) const { return errors_.at(now); }

 private:
  using Shares = PerCause<std::optional<double>>;

  std::optional<Shares> shares_since_base(const Counters& counters, const ReadSpan& span) const;

  Card card_;
  Perishable<CardSample> sample_;
  bool missed_last_ = false;
  std::optional<std::string> why_silent_;
  Perishable<std::optional<double>> cap_w_;
  Perishable<ErrorCounts> errors_;
  EnergyMeter energy_;
  std::optional<std::pair<Counters, ReadSpan>> base_;
  Perishable<Shares> shares_;
  PerCause<double> throttled_sec_{};
};

}  // namespace wattlap
