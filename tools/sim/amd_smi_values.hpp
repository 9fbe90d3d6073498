// How amd-smi prints a value, and when it has none.
#pragma once

#include <nlohmann/json.hpp>

#include "faults.hpp"

namespace sim {

using SmiJson = nlohmann::ordered_json;

constexpr const char* kNotAvailable = "N/A";

/// ROCm 6.0 prints no units.
inline SmiJson smi_quantity(const Node& node, const SmiJson& value, const char* unit) {
  return node.rocm < 601 ? value : SmiJson{{"value", value}, {"unit", unit}};
}

/// From ROCm 6.4.1 only a card's first partition has its readings. Before, all repeat them.
inline bool smi_reads(const Node& node, const Device& device) {
  const bool silent_partition = node.rocm >= 604 && node.type().dies == 1 && device.part > 0;
  return !silent_partition && !card_has(node, device.card, FaultKind::unread);
}

}  // namespace sim
