#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "device/amdgpu/device_files.hpp"
#include "device/card.hpp"
#include "device/settings.hpp"

namespace wattlap::amdgpu {

/// A PCI device: a card with all its partitions, or one die of an MI250.
struct PciDevice {
  int number = 0;  ///< Of its first partition.
  DeviceFiles files;
  std::vector<std::string> kfd_ids;
};

struct Discovered {
  std::vector<PciDevice> devices;
  std::vector<Card> cards;
};

/// Numbers the devices as amd-smi does: by PCI address, with a number for each partition. In a
/// container sysfs shows all the host's cards, so only those whose compute node can be read are kept.
Result<Discovered> discover_devices(const std::string& sysfs_root);

/// The files of each of a card's dies.
Result<std::vector<DeviceFiles>> files_of(const CardRef& card, const Discovered& found);

}  // namespace wattlap::amdgpu
