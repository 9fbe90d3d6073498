#include "daemon/cache.hpp"

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/numbers.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLargestCache = 1024 * kMebibyte;
constexpr float kAsleepMhz = -1;

float pack(std::optional<double> value) {
  return value ? static_cast<float>(*value) : NAN;
}

std::optional<double> unpack(float value, int decimals) {
  return std::isnan(value) ? std::nullopt : std::optional(round_to(double{value}, decimals));
}

}  // namespace

Result<Cache> Cache::make(std::size_t cards, Duration span, Duration interval) {
  Cache cache;
  cache.width_ = cards;
  cache.capacity_ = static_cast<std::size_t>(span / interval) + 1;
  const std::size_t bytes = cache.capacity_ * (cards * sizeof(Packed) + sizeof(Moment));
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
  for (std::size_t slot = 0; slot < width_; ++slot) {
    const CardSample card = cards[slot].sample(at).value_or(CardSample{});
    const bool asleep = card.sclk.dies_read > 0 && card.sclk.dies_awake == 0;
    cards_[row * width_ + slot] = {pack(card.power_w),
                                   pack(card.power_cap_w),
                                   asleep ? kAsleepMhz : pack(card.sclk.awake_mean_mhz()),
                                   pack(card.sclk.limit_mhz),
                                   pack(card.gpu_busy_fraction),
                                   pack(card.vram_fraction),
                                   pack(card.hotspot_c),
                                   pack(cards[slot].power_throttle_share(at))};
  }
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
  const Packed& card = packed(slot, index);
  LiveCard live{{.power_w = unpack(card.power_w, 3),
                 .gpu_busy_fraction = unpack(card.busy, 4),
                 .vram_fraction = unpack(card.vram, 4),
                 .hotspot_c = unpack(card.hotspot_c, 3),
                 .power_cap_w = unpack(card.cap_w, 3)}};
  if (const auto mhz = unpack(card.sclk_mhz, 2))
    live.sample.sclk.add_die(*mhz, 0.0, unpack(card.sclk_limit_mhz, 2));
  since = std::clamp(since, begin(), index);
  double sum = 0;
  for (Index each = since; each <= index; ++each) sum += packed(slot, each).throttle_share;
  // One unread share makes the sum NaN: the rest would cover only a part of the time.
  if (!std::isnan(sum)) live.throttle_fraction = std::min(sum / static_cast<double>(index - since + 1), 1.0);
  return live;
}

}  // namespace wattlap
