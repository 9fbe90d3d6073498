#pragma once

#include <memory>

#include "device/controls.hpp"
#include "device/source.hpp"

namespace wattlap::amdsmi {

Result<std::unique_ptr<Controls>> make_controls(const SourceOptions& options);

}  // namespace wattlap::amdsmi
