#pragma once

#include <memory>

#include "device/activity.hpp"
#include "device/settings.hpp"

namespace wattlap::nvml {

/// Activity is the SM activity of the performance monitor (GPM), which Hopper and later have.
Result<std::unique_ptr<ActivityReader>> make_activity_reader(const std::string& library_path,
                                                             const std::vector<CardRef>& cards);

}  // namespace wattlap::nvml
