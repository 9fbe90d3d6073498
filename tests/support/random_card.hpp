#pragma once

#include "support/model_card.hpp"
#include "support/property.hpp"

namespace wattlap {

/// A card with up to two faults, whose load changes no faster than the usual samples can follow.
inline ModelCard random_card(int length_ms, bool& has_fault) {
  ModelCard card{};
  card.host_ticks = one_in(3);
  if (one_in(4)) card.first_tick = (std::uint64_t{1} << 32U) - static_cast<std::uint64_t>(pick(1, length_ms));
  has_fault = false;
  for (int faults = pick(0, 2); faults > 0; --faults) {
    has_fault = true;
    const int from_ms = pick(0, length_ms);
    const ModelCard::Stretch stretch{from_ms, from_ms + pick(20, length_ms / 2)};
    const int kind = pick(0, 5);
    RC_LOG() << "fault " << kind << " from " << stretch.from_ms << " to " << stretch.to_ms << " ms\n";
    if (kind == 0) card.frozen_energy = stretch;
    if (kind == 1) card.stall = stretch;
    if (kind == 2) card.spike = stretch;
    if (kind == 3) card.lost = {from_ms, from_ms + pick(20, 150)};
    if (kind == 4) card.reset_ms = from_ms;
    if (kind == 5) card.energy_unit = 1 / 65.5;
  }
  while (card.length_ms() < length_ms)
    card.run(pick(400, 2000), one_in(2) ? ModelCard::kCapW : pick(230, 690));
  return card;
}

}  // namespace wattlap
