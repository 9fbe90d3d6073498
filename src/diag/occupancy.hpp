// Whether someone else is using a card.
#pragma once

#include "diag/finding.hpp"
#include "diag/options.hpp"

namespace wattlap::diag {

struct Occupancy {
  bool free = false;  ///< False also where that cannot be told.
  Outcome outcome;
  std::optional<double> vram_fraction;
};

/// By card.
std::map<int, Occupancy> read_occupancy(const Bench& bench);

}  // namespace wattlap::diag
