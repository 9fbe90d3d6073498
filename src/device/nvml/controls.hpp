#pragma once

#include <memory>

#include "device/controls.hpp"

namespace wattlap::nvml {

Result<std::unique_ptr<Controls>> make_controls(const std::string& library_path);

}  // namespace wattlap::nvml
