#pragma once

#include "device/health_reader.hpp"

namespace wattlap::amdsmi {

std::unique_ptr<HealthReader> make_health_reader(const SourceOptions& options);

}  // namespace wattlap::amdsmi
