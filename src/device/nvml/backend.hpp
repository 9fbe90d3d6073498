#pragma once

#include "device/backend.hpp"

namespace wattlap::nvml {

const Backend& backend();

}  // namespace wattlap::nvml
