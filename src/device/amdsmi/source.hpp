#pragma once

#include <memory>

#include "device/source.hpp"

namespace wattlap::amdsmi {

/// Reads the cards by running amd-smi. Never fails: a missing program shows as failed reads.
std::unique_ptr<Source> make_source(const SourceOptions& options);

/// On MI50, MI100 and MI200, --pcie counts packets for a second on each card in turn.
bool pcie_is_slow(const std::optional<std::string>& device_id);

}  // namespace wattlap::amdsmi
