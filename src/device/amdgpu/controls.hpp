#pragma once

#include <memory>

#include "device/controls.hpp"

namespace wattlap::amdgpu {

Result<std::unique_ptr<Controls>> make_controls(const std::string& sysfs_root);

}  // namespace wattlap::amdgpu
