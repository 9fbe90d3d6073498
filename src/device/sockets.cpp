#include "device/sockets.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "device/metrics.hpp"

namespace wattlap {
namespace {

constexpr unsigned kMostBusesBetweenDies = 8;

bool is_partition_of(const IdentityEntry& device, const IdentityEntry& first) {
  const auto& address = device.partition.address;
  const auto& first_address = first.partition.address;
  if (!address || !first_address || !address->same_slot(*first_address)) return false;
  // A hypervisor may pass whole cards through as functions of one slot.
  const bool both_whole = device.partition_id == 0 && first.partition_id == 0;
  return !both_whole || (first.partition.uuid && device.partition.uuid == first.partition.uuid);
}

bool is_second_die_of(const IdentityEntry& device, const IdentityEntry& first,
                      const std::set<int>& powerless) {
  if (!is_dual_die(device) || !is_dual_die(first) || device.partition.number != first.partition.number + 1)
    return false;
  if (!powerless.contains(device.partition.number) || powerless.contains(first.partition.number))
    return false;
  // A container may show dies of different cards side by side. One card's are neighbours on the host too.
  const auto& address = device.partition.address;
  const auto& first_address = first.partition.address;
  if (!address || !first_address) return true;
  const auto& first_order = first.partition.runtime_order;
  return (address->domain == first_address->domain &&
          address->bus - first_address->bus <= kMostBusesBetweenDies) ||
         (first_order && device.partition.runtime_order == *first_order + 1);
}

bool is_second_die(const std::vector<Card>& cards, int device) {
  for (const Card& card : cards) {
    const Partition& last = card.partitions.back();
    if (card.partitions.size() == 2 && last.number == device) {
      return !last.address || !card.carrier().address || !last.address->same_slot(*card.carrier().address);
    }
  }
  return false;
}

void add_count(std::optional<std::uint64_t>& sum, std::optional<std::uint64_t> part) {
  sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
}

}  // namespace

std::vector<IdentityEntry> join_identities(std::vector<IdentityEntry> listed,
                                           const std::vector<IdentityEntry>& described) {
  if (listed.empty()) return described;
  for (IdentityEntry& device : listed) {
    const auto match = std::find_if(described.begin(), described.end(), [&](const IdentityEntry& other) {
      return other.partition.number == device.partition.number;
    });
    if (match == described.end()) continue;
    device.name = match->name;
    device.device_id = match->device_id;
    if (!device.partition.address) device.partition.address = match->partition.address;
    if (!device.partition.runtime_uuid) device.partition.runtime_uuid = match->partition.runtime_uuid;
  }
  return listed;
}

void fill_runtime_order(std::vector<IdentityEntry>& devices, const std::vector<KfdNode>& nodes) {
  std::set<int> taken;
  for (IdentityEntry& device : devices) {
    device.partition.runtime_order.reset();
    // Old versions print one address for all of a card's partitions, so those are matched in order.
    const auto match = std::find_if(nodes.begin(), nodes.end(), [&](const KfdNode& node) {
      return device.partition.address && node.address.same_slot(*device.partition.address) &&
             node.address.function >= device.partition.address->function && !taken.contains(node.node);
    });
    if (match == nodes.end()) continue;
    device.partition.runtime_order = match->node;
    taken.insert(match->node);
  }
}

std::vector<IdentityEntry> identities_from(std::vector<KfdNode> nodes) {
  std::sort(nodes.begin(), nodes.end(),
            [](const KfdNode& a, const KfdNode& b) { return a.address < b.address; });
  std::vector<IdentityEntry> devices;
  devices.reserve(nodes.size());
  for (const KfdNode& node : nodes) {
    devices.push_back({.partition = {.number = static_cast<int>(devices.size()),
                                     .address = node.address,
                                     .runtime_order = node.node}});
  }
  return devices;
}

bool has_partitions(const std::vector<KfdNode>& nodes) {
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const KfdNode& node) { return node.address.function > 0; });
}

bool is_dual_die(const IdentityEntry& device) {
  const std::string id = to_lower(device.device_id.value_or(""));
  // The MI210 (0x740f) has one die, yet some name tables call it "Aldebaran/MI200 [Instinct MI250X/MI210]".
  if (id == "0x740f") return false;
  return id == "0x7408" || id == "0x740c" || device.name.value_or("").find("MI250") != std::string::npos;
}

std::vector<Card> group_into_cards(const std::vector<IdentityEntry>& devices,
                                   const std::set<int>& powerless) {
  std::vector<Card> cards;
  std::vector<const IdentityEntry*> carriers;
  for (const IdentityEntry& device : devices) {
    const auto owner = std::find_if(carriers.begin(), carriers.end(), [&](const IdentityEntry* first) {
      return is_partition_of(device, *first) || is_second_die_of(device, *first, powerless);
    });
    if (owner == carriers.end()) {
      cards.push_back({device.name, {device.partition}});
      carriers.push_back(&device);
    } else {
      cards[static_cast<std::size_t>(owner - carriers.begin())].partitions.push_back(device.partition);
    }
  }
  return cards;
}

int card_number_of(const std::vector<Card>& cards, int device) {
  for (const Card& card : cards) {
    for (const Partition& partition : card.partitions) {
      if (partition.number == device) return card.number();
    }
  }
  return device;
}

void fold_samples(const std::vector<Card>& cards, std::vector<CardSample>& samples) {
  auto kept_end = samples.begin();
  for (const CardSample& part : samples) {
    const int number = card_number_of(cards, part.gpu);
    if (number == part.gpu) {
      *kept_end++ = part;
      continue;
    }
    const auto whole =
        std::find_if(samples.begin(), kept_end, [&](const CardSample& s) { return s.gpu == number; });
    if (whole == kept_end) continue;
    // Power is never added: a partition repeats the card's or has none. Nor is VRAM, which the first
    // partition reports for the whole card. The fullest and the busiest part speak for the card.
    whole->sclk.merge(part.sclk);
    for (const Metric& metric : kMetricsFor<Metric::kHighestOfParts>)
      (*whole).*metric.member = std::max((*whole).*metric.member, part.*metric.member);
  }
  samples.erase(kept_end, samples.end());
}

Status fold_status(const std::vector<Card>& cards, const Status& by_device) {
  Status status{.timed_out = by_device.timed_out};
  for (const auto& [device, counts] : by_device.errors) {
    const int number = card_number_of(cards, device);
    if (number == device) status.errors[number] = counts;
    if (!is_second_die(cards, device)) continue;
    ErrorCounts& sum = status.errors[number];
    add_count(sum.ecc_correctable, counts.ecc_correctable);
    add_count(sum.ecc_uncorrectable, counts.ecc_uncorrectable);
    add_count(sum.pcie_replays, counts.pcie_replays);
  }
  for (const auto& [device, processes] : by_device.processes) {
    std::vector<ProcessUse>& on_card = status.processes[card_number_of(cards, device)];
    for (const ProcessUse& process : processes) {
      const auto same = std::find_if(on_card.begin(), on_card.end(),
                                     [&](const ProcessUse& other) { return other.pid == process.pid; });
      same == on_card.end() ? on_card.push_back(process) : add_count(same->vram_bytes, process.vram_bytes);
    }
  }
  return status;
}

}  // namespace wattlap
