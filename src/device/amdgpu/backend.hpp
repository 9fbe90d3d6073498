#pragma once

#include "device/backend.hpp"

namespace wattlap::amdgpu {

const Backend& backend();

}  // namespace wattlap::amdgpu
