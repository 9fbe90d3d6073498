#pragma once

#include "device/health_reader.hpp"

namespace wattlap::amdgpu {

/// Its reads may block for good.
std::unique_ptr<HealthReader> make_health_reader(std::string sysfs_root);

/// Whether a card of this name keeps all its PCIe lanes while idle.
inline bool is_instinct(const Card& card) {
  const std::string name = card.name.value_or("");
  return name.find("Instinct") != std::string::npos || name.find(" MI") != std::string::npos;
}

}  // namespace wattlap::amdgpu
