// AMD numbers partitions and dies. Power belongs to the socket that holds them.
#pragma once

#include <set>
#include <vector>

#include "device/card.hpp"
#include "device/kfd.hpp"
#include "device/readings.hpp"

namespace wattlap {

/// What is known of one numbered device.
struct IdentityEntry {
  Partition partition;
  std::optional<int> partition_id;
  std::optional<std::string> name;
  std::optional<std::string> device_id;
  std::optional<double> power_cap_w;
};

/// Joins what `list` and `static` told of each device. Either may be empty.
std::vector<IdentityEntry> join_identities(std::vector<IdentityEntry> listed,
                                           const std::vector<IdentityEntry>& described);

/// Before ROCm 6.3 `list` has no node numbers, so the runtime's order comes from the driver.
void fill_runtime_order(std::vector<IdentityEntry>& devices, const std::vector<KfdNode>& nodes);

/// For when amd-smi cannot list its devices: the driver's, numbered by address as amd-smi does.
std::vector<IdentityEntry> identities_from(std::vector<KfdNode> nodes);

bool has_partitions(const std::vector<KfdNode>& nodes);

/// Whether the device is one of the two dies of an MI250 or MI250X.
bool is_dual_die(const IdentityEntry& device);

/// `powerless` holds the devices known to give no power reading, which is how a second die shows.
std::vector<Card> group_into_cards(const std::vector<IdentityEntry>& devices, const std::set<int>& powerless);

/// The card that a device belongs to. One that belongs to no known card stands for a card of its own.
int card_number_of(const std::vector<Card>& cards, int device);

/// Turns one sample for each device, in order, into one for each card.
void fold_samples(const std::vector<Card>& cards, std::vector<CardSample>& samples);

/// Likewise. A second die's errors add to its card's; a partition's only repeat them.
Status fold_status(const std::vector<Card>& cards, const Status& by_device);

}  // namespace wattlap
