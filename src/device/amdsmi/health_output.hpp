#pragma once

#include "device/amdsmi/output.hpp"
#include "device/health_reader.hpp"

namespace wattlap::amdsmi {

/// One entry of any of the calls that tell of health. What the others give is unread.
struct HealthEntry {
  int gpu = 0;
  HealthReadings health;
  std::optional<std::string> device_id;
};

Result<Output<HealthEntry>> parse_health(std::string_view text);

/// `xgmi`, whose document has a shape of its own.
Result<Output<HealthEntry>> parse_links(std::string_view text);

}  // namespace wattlap::amdsmi
