#pragma once

#include <memory>

#include "device/source.hpp"

namespace wattlap::amdsmi {

/// Reads the cards by running amd-smi. Never fails: a missing program shows as failed reads.
std::unique_ptr<Source> make_source(const SourceOptions& options);

}  // namespace wattlap::amdsmi
