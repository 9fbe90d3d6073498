#include "inspect/live_reader.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "telemetry/counter_track.hpp"

namespace wattlap {

namespace {

constexpr const auto& kWatched = kMetricsFor<Metric::kInWatch>;
constexpr std::size_t kClockSlot = 2;
constexpr std::size_t kLimitSlot = 3;
static_assert(kWatched[kClockSlot].name == "sclk_mhz" && kWatched[kLimitSlot].name == "sclk_max_mhz");
constexpr float kAsleepMhz = -1;

}  // namespace

PackedCard pack(const LiveCard& card) {
  PackedCard packed{};
  for (std::size_t slot = 0; slot < kWatched.size(); ++slot)
    packed[slot] = static_cast<float>(kWatched[slot].in(card.sample).value_or(NAN));
  if (card.sample.sclk.dies_read > 0 && card.sample.sclk.dies_awake == 0) packed[kClockSlot] = kAsleepMhz;
  packed.back() = static_cast<float>(card.throttle_fraction.value_or(NAN));
  return packed;
}

LiveCard unpack(const PackedCard& packed) {
  const auto figure = [&](std::size_t slot) {
    return std::isnan(packed[slot]) ? std::nullopt : std::optional(round_to(double{packed[slot]}, 4));
  };
  LiveCard card{.throttle_fraction = figure(kWatched.size())};
  for (std::size_t slot = 0; slot < kWatched.size(); ++slot) {
    if (kWatched[slot].member != nullptr) card.sample.*kWatched[slot].member = figure(slot);
  }
  if (const auto mhz = figure(kClockSlot)) card.sample.sclk.add_die(*mhz, 0.0, figure(kLimitSlot));
  return card;
}

LiveReading LiveReader::read(Snapshot snapshot) {
  Sample& sample = snapshot.sample;
  const Result<void>& sampled = snapshot.sampled;
  LiveReading reading{.time_unix = unix_time_sec()};
  const EdgeRead before = std::exchange(edge_, std::move(snapshot.edge));
  if (!sample.failures.empty()) reading.error = sample.card_error();
  if (!sampled) {
    reading.error = sampled.error().message;
    sample = {};
  }

  for (const CardSample& card : sample.cards) {
    const bool known = std::any_of(scope_.cards.begin(), scope_.cards.end(),
                                   [&](const Card& each) { return each.number() == card.gpu; });
    if (!known && scope_.open_ended) scope_.cards.push_back({.partitions = {{.number = card.gpu}}});
  }
  for (const Card& each : scope_.cards) {
    const int gpu = each.number();
    const auto found = std::find_if(sample.cards.begin(), sample.cards.end(),
                                    [&](const CardSample& card) { return card.gpu == gpu; });
    LiveCard card{found == sample.cards.end() ? CardSample{.gpu = gpu} : *found};
    if (edge_.slow.contains(gpu)) card.sample.power_cap_w = edge_.slow.at(gpu).power_cap_w;
    if (const auto change = CounterTrack::throttle_across(before, edge_, gpu))
      card.throttle_fraction = change->share(kPowerCause);
    reading.cards.push_back(card);
  }
  return reading;
}

}  // namespace wattlap
