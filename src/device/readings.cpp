#include "device/readings.hpp"

#include <algorithm>
#include <utility>

namespace wattlap {
namespace {

// Each is well beyond any card.
constexpr double kMostClockMhz = 50'000;
constexpr double kMostGraphicsClockMhz = 6000;
constexpr double kMostDegreesC = 200;
constexpr double kMostCapW = 10'000;

void drop_above(double most, std::optional<double>& value) {
  if (value && !(*value >= 0 && *value <= most)) value.reset();
}

}  // namespace

void GraphicsClocks::add_die(double clock_mhz, std::optional<double> minimum_mhz,
                             std::optional<double> die_limit_mhz) {
  if (clock_mhz > kMostGraphicsClockMhz) return;
  drop_above(kMostGraphicsClockMhz, die_limit_mhz);
  const bool awake = clock_mhz > 0 && clock_mhz >= minimum_mhz.value_or(0);
  merge({1, awake ? 1 : 0, awake ? clock_mhz : 0, die_limit_mhz, clock_mhz});
}

void GraphicsClocks::merge(const GraphicsClocks& other) {
  dies_read += other.dies_read;
  dies_awake += other.dies_awake;
  awake_sum_mhz += other.awake_sum_mhz;
  sum_mhz += other.sum_mhz;
  limit_mhz = std::max(limit_mhz, other.limit_mhz);
}

std::optional<double> GraphicsClocks::awake_mean_mhz() const {
  if (dies_awake == 0) return std::nullopt;
  return awake_sum_mhz / dies_awake;
}

std::optional<double> GraphicsClocks::mean_mhz() const {
  if (dies_read == 0) return std::nullopt;
  return sum_mhz / dies_read;
}

double most_possible_power_w(std::optional<double> cap_w) {
  // A cap can be set lower than a card is able to go, so a low one says little.
  constexpr double kUnderAnyCapW = 2500;
  constexpr double kWithNoCapKnownW = 5000;
  return cap_w ? std::max(2 * *cap_w, kUnderAnyCapW) : kWithNoCapKnownW;
}

void CardSample::drop_impossible_values() {
  drop_above(kMostCapW, power_cap_w);
  drop_above(kMostClockMhz, mclk_mhz);
  for (auto* degrees : {&hotspot_c, &mem_c}) drop_above(kMostDegreesC, *degrees);
  for (auto* share : {&gpu_busy_fraction, &mem_busy_fraction, &sm_activity_fraction, &vram_fraction})
    drop_above(1, *share);
  if (power_w > most_possible_power_w(power_cap_w)) impossible_power_w = std::exchange(power_w, std::nullopt);
}

std::string Sample::card_error() const {
  return failures.empty() ? "" : "card " + std::to_string(failures.back().gpu) + ": " + failures.back().why;
}

const CardFailure* Sample::failure_for(int gpu) const {
  const auto found = std::find_if(failures.begin(), failures.end(),
                                  [&](const CardFailure& each) { return each.gpu == gpu; });
  return found == failures.end() ? nullptr : &*found;
}

}  // namespace wattlap
