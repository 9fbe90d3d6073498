#pragma once

#include "device/backend.hpp"

namespace wattlap::amdsmi {

const Backend& backend();

}  // namespace wattlap::amdsmi
