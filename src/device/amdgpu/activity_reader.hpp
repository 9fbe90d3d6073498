#pragma once

#include <memory>

#include "device/activity.hpp"
#include "device/settings.hpp"

namespace wattlap::amdgpu {

/// Activity is the mean busy share of the XCDs. Utilization is unread: the driver has only the one figure.
Result<std::unique_ptr<ActivityReader>> make_activity_reader(const std::string& sysfs_root,
                                                             const std::vector<CardRef>& cards);

}  // namespace wattlap::amdgpu
