// Level 1: the tests that put no load on a card.
#pragma once

#include "device/vendor.hpp"
#include "diag/placement.hpp"

namespace wattlap::diag {

Findings test_software(const Bench& bench, const std::vector<Placement>& places);

/// Opens each device node that a program needs for this card.
Outcome test_device_nodes(const Options& options, const Vendor& vendor, const Card& card);

}  // namespace wattlap::diag
