#pragma once

#include <array>
#include <span>

#include "daemon/metrics/card_watch.hpp"
#include "inspect/live_reader.hpp"

namespace wattlap {

/// The latest readings of every card, in a ring of a fixed size.
class Cache {
 public:
  /// Counts readings from the daemon's start.
  using Index = std::uint64_t;

  /// Fails if that would take too much memory.
  static Result<Cache> make(std::size_t cards, Duration span, Duration interval);

  void add(std::span<const CardWatch> cards, Instant at);

  Index begin() const { return end_ - times_.size(); }
  Index end() const { return end_; }
  Instant time_of(Index index) const { return times_[index % capacity_].at; }
  double unix_time_of(Index index) const { return times_[index % capacity_].unix_sec; }

  /// The first reading at `at` or later; else end().
  Index first_from(Instant at) const;

  /// The card at `slot` in reading `index`, with its throttle share over the readings from `since`.
  LiveCard card_at(std::size_t slot, Index since, Index index) const;

 private:
  struct Moment {
    Instant at;
    double unix_sec = 0;
  };

  const PackedCard& packed(std::size_t slot, Index index) const {
    return cards_[index % capacity_ * width_ + slot];
  }

  std::size_t width_ = 0;
  std::size_t capacity_ = 0;
  Index end_ = 0;
  std::vector<Moment> times_;
  std::vector<PackedCard> cards_;  ///< Packed, since an hour of eight cards is 288,000 of these.
};

}  // namespace wattlap
