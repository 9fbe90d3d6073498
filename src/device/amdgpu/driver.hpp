#pragma once

#include <memory>
#include <string>

#include "device/direct_source.hpp"

namespace wattlap::amdgpu {

/// Reads AMD cards from the amdgpu driver's files under `sysfs_root`.
std::shared_ptr<Driver> make_driver(std::string sysfs_root);

}  // namespace wattlap::amdgpu
