// Which OpenCL device is which card.
#pragma once

#include "diag/finding.hpp"
#include "diag/options.hpp"

namespace wattlap::diag {

struct OpenClDevice {
  std::size_t index = 0;
  std::string address;  ///< As wattlap-load spells it.
  std::string name;
};

/// Where the loads of one card run; or of one partition or die, each of which is a device of its own.
struct Placement {
  const Card* card = nullptr;
  int gpu = 0;
  std::optional<OpenClDevice> device;
  bool proven = false;  ///< The device has this card's PCI address.
  Outcome outcome;      ///< In words, and why there is no device.
};

/// Fails only for an --opencl-device that OpenCL does not have.
Result<std::vector<Placement>> place_loads(const Bench& bench);

}  // namespace wattlap::diag
