#pragma once

#include "device/backend.hpp"

namespace wattlap::amdgpu {

/// A copy of the driver's files that wattlap reads, which `--sysfs-root` can replay.
std::vector<BundleFile> bundle_files(const SourceOptions& options);

}  // namespace wattlap::amdgpu
