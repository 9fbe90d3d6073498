#pragma once

#include <memory>
#include <string>

#include "device/direct_source.hpp"

namespace wattlap::nvml {

/// Reads NVIDIA cards through the NVML library at `library_path`.
std::shared_ptr<Driver> make_driver(std::string library_path, std::map<int, double> sclk_locks_mhz);

}  // namespace wattlap::nvml
