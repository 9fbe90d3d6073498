// The parts of amd-smi's documents that show a device's health.
#pragma once

#include "amd_smi_values.hpp"

namespace sim {

SmiJson smi_ecc(const Node& node, const Device& device);
SmiJson smi_ecc_blocks(const Node& node, const Device& device);
SmiJson smi_pcie(const Node& node, const Device& device);
SmiJson smi_bus(const Node& node, const Device& device);
SmiJson smi_bad_pages(const Node& node, const Device& device);
SmiJson smi_link_status(const Node& node, const Device& device);

}  // namespace sim
