// Fitted to what AMD has published of the MI355X under a compute load: at 700 W about 99.9% throttled
// at 920 to 1020 MHz, and at 1400 W 14 to 52% throttled.
#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "faults.hpp"

namespace sim {
namespace {

/// The load's demand for power swings by this much, over this many ticks.
constexpr double kRipple = 0.02;
constexpr std::uint64_t kRipplePeriod = 37;
/// One tick in this many falls between two kernels, and is not held back.
constexpr std::uint64_t kKernelPeriod = 1000;
/// The share of a step's time that scales with the clock. The rest waits for memory.
constexpr double kComputeShare = 0.41;

constexpr double kCoolantC = 30;
constexpr double kRiseAtFullPowerC = 52;
constexpr double kBadCoolingFactor = 2.2;
constexpr double kSlowdownC = 100;
constexpr double kHeatTimeConstantSec = 2;

double demand_factor(std::uint64_t tick) {
  const double phase = (static_cast<double>(tick % kRipplePeriod) + 0.5) / kRipplePeriod;
  return 1 + kRipple * (4 * std::abs(phase - 0.5) - 1);
}

double degrees_per_watt(const Card& card, const CardType& type) {
  return kRiseAtFullPowerC / type.most_power_w * (card.badly_cooled ? kBadCoolingFactor : 1);
}

/// Sets the card's clock, power and activity, and returns what the tick adds to its totals.
Totals run_tick(Card& card, const Node& node, std::uint64_t tick) {
  const CardType& type = node.type();
  Totals added{.ticks = 1};
  card.busy = card.intensity > 0 ? 1 : 0;
  if (card.intensity <= 0) {
    card.clock_mhz = type.sleep_clock_mhz;
    card.power_w = type.idle_w * card.leakage;
  } else {
    const double full_w = type.load_w * card.leakage * card.intensity * demand_factor(tick);
    const auto clock_for = [&](double watts) {
      return type.top_clock_mhz * std::pow(std::max(watts - type.idle_w, 0.0) / full_w, 1 / card.curve);
    };
    const double by_power = clock_for(card.cap_w);
    const double by_heat =
        card.badly_cooled ? clock_for((kSlowdownC - kCoolantC) / degrees_per_watt(card, type)) : HUGE_VAL;
    // The node's own limit slows a card without showing in the card's counters.
    const double by_node = node.power_limit_w > 0
                               ? clock_for((node.power_limit_w - kNodeOverheadW) / node.card_count)
                               : HUGE_VAL;
    const double allowed = std::min(card.clock_limit_mhz, by_node);
    card.clock_mhz = std::max(type.least_clock_mhz, std::min({allowed, by_power, by_heat}));
    card.power_w = type.idle_w + full_w * std::pow(card.clock_mhz / type.top_clock_mhz, card.curve);

    const bool held_back = std::min(by_power, by_heat) < allowed && tick % kKernelPeriod != 0;
    if (held_back) (by_power <= by_heat ? added.power_limited_ticks : added.heat_limited_ticks) = 1;
    card.work += kTickSec / (kComputeShare * type.top_clock_mhz / card.clock_mhz + 1 - kComputeShare);
  }
  const double settled_c = kCoolantC + card.power_w * degrees_per_watt(card, type);
  card.hotspot_c += (settled_c - card.hotspot_c) * kTickSec / kHeatTimeConstantSec;

  if (card.clock_mhz >= type.least_clock_mhz) {
    added.awake_ticks = 1;
    added.awake_clock_mhz = card.clock_mhz;
  }
  added.busy = card.busy;
  added.energy_j = card.power_w * kTickSec;
  return added;
}

void add_errors(Node& node, int index) {
  Card& card = node.card(index);
  if (card_has(node, index, FaultKind::ecc)) ++card.ecc_correctable;
  if (card_has(node, index, FaultKind::replay)) ++card.pcie_replays;
  if (!card_has(node, index, FaultKind::uncorrectable)) return;
  ++card.ecc_uncorrectable;
  ++card.xids;
}

void add(Totals& totals, const Totals& added) {
  totals.ticks += added.ticks;
  totals.power_limited_ticks += added.power_limited_ticks;
  totals.heat_limited_ticks += added.heat_limited_ticks;
  totals.awake_ticks += added.awake_ticks;
  totals.awake_clock_mhz += added.awake_clock_mhz;
  totals.busy += added.busy;
  totals.energy_j += added.energy_j;
}

}  // namespace

void power_on(Node& node, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random() % 1001) / 1000;
  };
  for (Card& card : node.cards()) {
    card.leakage = between(0.987, 0.999);
    card.curve = between(0.975, 1.04);
    card.hotspot_c = kCoolantC + node.type().idle_w * degrees_per_watt(card, node.type());
    card.firmware.ticks = node.ticks_before_wrap > 0 ? (std::uint64_t{1} << 32U) - node.ticks_before_wrap
                                                     : static_cast<std::uint64_t>(between(2e8, 9e8));
    card.firmware.power_limited_ticks = card.firmware.ticks / 800;
    card.firmware.energy_j = static_cast<double>(card.firmware.ticks) * kTickSec * node.type().idle_w;
    run_tick(card, node, 0);
  }
}

void advance_to(Node& node, std::uint64_t tick) {
  for (; node.tick < tick; ++node.tick) {
    for (int index = 0; index < node.card_count; ++index) {
      Card& card = node.card(index);
      Totals added = run_tick(card, node, node.tick + 5 * static_cast<std::uint64_t>(index));
      add(card.lifetime, added);
      if (card.measuring) add(card.measured, added);

      add_errors(node, index);
      if (card_has(node, index, FaultKind::reset)) card.firmware = {};
      if (card_has(node, index, FaultKind::frozen_energy)) added.energy_j = 0;
      if (!card_has(node, index, FaultKind::stall)) add(card.firmware, added);
    }
  }
}

}  // namespace sim
