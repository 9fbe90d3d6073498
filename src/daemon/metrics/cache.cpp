#include "daemon/metrics/cache.hpp"

#include <algorithm>
#include <cmath>

#include "base/file.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLargestCache = 1024 * kMebibyte;

}  // namespace

Result<Cache> Cache::make(std::size_t cards, Duration span, Duration interval) {
  Cache cache;
  cache.width_ = cards;
  cache.capacity_ = static_cast<std::size_t>(span / interval) + 1;
  const std::size_t bytes = cache.capacity_ * (cards * sizeof(PackedCard) + sizeof(Moment));
  if (bytes > kLargestCache) {
    return fail("the cache would take {} MiB, past the limit of {}; shorten --cache or lengthen --interval",
                bytes / kMebibyte, kLargestCache / kMebibyte);
  }
  // Its pages are not touched, and so cost nothing, until they are needed.
  cache.times_.reserve(cache.capacity_);
  cache.cards_.reserve(cache.capacity_ * cards);
  return cache;
}

void Cache::add(std::span<const CardWatch> cards, Instant at) {
  if (times_.size() < capacity_) {
    times_.emplace_back();
    cards_.resize(cards_.size() + width_);
  }
  // Readings stay in order, for the search.
  if (end_ > 0) at = std::max(at, time_of(end_ - 1));
  const std::size_t row = end_++ % capacity_;
  const auto wall = std::chrono::system_clock::now().time_since_epoch() - (Clock::now() - at);
  times_[row] = {at, std::chrono::duration<double>(wall).count()};
  for (std::size_t slot = 0; slot < width_; ++slot)
    cards_[row * width_ + slot] =
        pack({cards[slot].sample(at).value_or(CardSample{}), cards[slot].power_throttle_share(at)});
}

Cache::Index Cache::first_from(Instant at) const {
  Index low = begin();
  for (Index high = end(); low < high;) {
    const Index middle = low + (high - low) / 2;
    if (time_of(middle) < at) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

LiveCard Cache::card_at(std::size_t slot, Index since, Index index) const {
  LiveCard live = unpack(packed(slot, index));
  since = std::clamp(since, begin(), index);
  double sum = 0;
  for (Index each = since; each <= index; ++each) sum += packed(slot, each).back();
  // One unread share makes the sum NaN: the rest would cover only a part of the time.
  live.throttle_fraction = std::isnan(sum)
                               ? std::nullopt
                               : std::optional(std::min(sum / static_cast<double>(index - since + 1), 1.0));
  return live;
}

}  // namespace wattlap
