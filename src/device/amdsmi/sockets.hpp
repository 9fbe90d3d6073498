// amd-smi numbers partitions and dies. Power belongs to the socket that holds them.
#pragma once

#include <set>
#include <vector>

#include "device/amdsmi/output.hpp"
#include "device/card.hpp"
#include "device/kfd.hpp"

namespace wattlap::amdsmi {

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

/// One sample for each card. An entry that belongs to no known card stands for a card of its own.
void fold_samples(const std::vector<Card>& cards, const std::vector<MetricEntry>& entries,
                  std::vector<CardSample>& samples);

}  // namespace wattlap::amdsmi
