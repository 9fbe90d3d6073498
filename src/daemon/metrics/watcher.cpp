#include "daemon/metrics/watcher.hpp"

#include <cmath>

#include "guardian/json.hpp"

namespace wattlap {

Watcher::Watcher(const Cache& cache, Duration sampled_every, Wish wish)
    : cache_(cache), wish_(std::move(wish)), slack_(sampled_every / 2) {
  if (cache.end() == 0) return;
  const Instant latest = cache.time_of(cache.end() - 1);
  const Cache::Index first =
      wish_.since ? cache.first_from(std::min(Clock::now() - *wish_.since, latest)) : cache.end() - 1;
  due_ = cache.time_of(first);
  after_last_ = cache.first_from(due_ - wish_.interval + slack_);
}

std::optional<LiveReading> Watcher::next() {
  const Cache::Index index = std::max(cache_.first_from(due_), after_last_);
  if (index >= cache_.end()) return std::nullopt;
  LiveReading reading{.time_unix = cache_.unix_time_of(index)};
  for (const auto& [number, slot] : wish_.numbers_and_slots)
    reading.cards.emplace_back(cache_.card_at(slot, after_last_, index)).sample.gpu = number;
  // Samples jitter, and one that is a moment early must not be passed over.
  due_ = cache_.time_of(index) + wish_.interval - slack_;
  after_last_ = index + 1;
  return reading;
}

void to_json(nlohmann::json& document, const LiveReading& reading) {
  nlohmann::json cards = nlohmann::json::array();
  // NaN is written as null.
  for (const LiveCard& card : reading.cards) cards.push_back({card.sample.gpu, pack(card)});
  document = {{"time", reading.time_unix}, {"cards", std::move(cards)}, {"error", reading.error}};
}

void from_json(const nlohmann::json& document, LiveReading& reading) {
  reading = {.time_unix = document.at("time").get<double>(),
             .error = document.at("error").get<std::optional<std::string>>()};
  for (const nlohmann::json& row : document.at("cards")) {
    PackedCard packed{};
    for (std::size_t slot = 0; slot < packed.size(); ++slot)
      packed[slot] = row.at(1).at(slot).get<std::optional<float>>().value_or(NAN);
    reading.cards.emplace_back(unpack(packed)).sample.gpu = row.at(0).get<int>();
  }
}

}  // namespace wattlap
