#include "daemon/watcher.hpp"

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
  for (const auto& [card, share] : reading.cards) {
    cards.push_back({card.gpu, card.power_w, card.power_cap_w, card.sclk.dies_read,
                     card.sclk.awake_mean_mhz(), card.sclk.limit_mhz, card.gpu_busy_fraction,
                     card.vram_fraction, card.hotspot_c, share});
  }
  document = {{"time", reading.time_unix}, {"cards", std::move(cards)}, {"error", reading.error}};
}

void from_json(const nlohmann::json& document, LiveReading& reading) {
  reading = {.time_unix = document.at("time").get<double>(),
             .error = document.at("error").get<std::optional<std::string>>()};
  for (const nlohmann::json& row : document.at("cards")) {
    const auto figure = [&](std::size_t column) { return row.at(column).get<std::optional<double>>(); };
    reading.cards.push_back(
        {{.gpu = row.at(0).get<int>(),
          .power_w = figure(1),
          .sclk = {row.at(3).get<int>(), figure(4) ? 1 : 0, figure(4).value_or(0), figure(5)},
          .gpu_busy_fraction = figure(6),
          .vram_fraction = figure(7),
          .hotspot_c = figure(8),
          .power_cap_w = figure(2)},
         figure(9)});
  }
}

}  // namespace wattlap
