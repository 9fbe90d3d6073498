#include "diag/placement.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "diag/load_link.hpp"

namespace wattlap::diag {
namespace {

/// A runtime starts slowly on a node of many cards, whatever the loads are allowed.
constexpr Duration kLeastTimeToList = std::chrono::seconds(60);

bool could_be(const OpenClDevice& device, const Partition& partition) {
  auto address = PciAddress::parse(device.address);
  if (!address || !partition.address) return false;
  if (split(device.address, ':').size() < 3) address->domain = partition.address->domain;
  return address == partition.address;
}

/// An address without its domain may fit several of a node's cards, or several of OpenCL's devices.
bool is_surely(const OpenClDevice& device, const Partition& partition, const Inventory& inventory) {
  std::size_t fits = 0;
  for (const Card& card : inventory.cards) {
    for (const Partition& other : card.partitions) fits += could_be(device, other) ? 1U : 0U;
  }
  return fits == 1 && could_be(device, partition);
}

void place_by_address(const Bench& bench, const Partition& partition,
                      const std::vector<OpenClDevice>& devices, Placement& place) {
  const auto found = std::find_if(devices.begin(), devices.end(), [&](const OpenClDevice& device) {
    return is_surely(device, partition, bench.inventory);
  });
  if (found != devices.end()) {
    place.device = *found;
    place.proven = true;
    place.outcome = {Grade::pass, fmt::format("OpenCL device {} ({}) is at {}", found->index, found->name,
                                              found->address)};
  } else if (!partition.address) {
    place.outcome.message = "its PCI address is unknown, so no OpenCL device can be matched to it";
  } else {
    place.outcome.message = fmt::format(
        "no OpenCL device is known to be at {} ({} listed); install the vendor's runtime, or see "
        "--opencl-device",
        partition.address->text(), devices.size());
  }
}

void place_as_told(const Bench& bench, const Partition& partition, const OpenClDevice& device,
                   Placement& place) {
  if (device.address == "-") {
    place.device = device;
    place.outcome.message =
        fmt::format("OpenCL device {} ({}) has no PCI address, and stands for this card by --opencl-device",
                    device.index, device.name);
    return;
  }
  // It may be a card that someone is using, and which we have not looked at.
  place_by_address(bench, partition, {device}, place);
  if (!place.device) {
    place.outcome.message = fmt::format("OpenCL device {} is at {}, which is not known to be this card",
                                        device.index, device.address);
  }
}

}  // namespace

Result<std::vector<Placement>> place_loads(const Bench& bench) {
  const Options& options = bench.options;
  const LoadAnswer listed =
      call_load(opencl_job("list", options), std::max(options.load_timeout, kLeastTimeToList), bench.cancel);
  const bool has_list = listed.outcome.grade == Grade::pass;
  std::vector<OpenClDevice> devices;
  devices.reserve(listed.devices.size());
  for (const std::string& line : listed.devices) {
    const std::size_t space = std::min(line.find(' '), line.size());
    devices.push_back({devices.size(), line.substr(0, space), valid_utf8(trim(line.substr(space)))});
  }
  if (has_list && options.opencl_device >= devices.size()) {
    return fail("--opencl-device: there is no device {}; OpenCL has {}, counted from 0",
                *options.opencl_device, counted(devices.size(), "device"));
  }
  std::vector<Placement> places;
  for (const Card& card : bench.scope.cards) {
    for (const Partition& partition : card.partitions) {
      Placement& place = places.emplace_back(Placement{.card = &card, .gpu = partition.number});
      if (!has_list) {
        place.outcome = listed.outcome;
      } else if (options.opencl_device) {
        place_as_told(bench, partition, devices[*options.opencl_device], place);
      } else {
        place_by_address(bench, partition, devices, place);
      }
    }
  }
  return places;
}

}  // namespace wattlap::diag
