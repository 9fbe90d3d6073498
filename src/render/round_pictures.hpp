#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Power and clock over time, if there is a timeline, and each card's throttle share.
std::vector<std::string> round_pictures(const Report& report, const std::optional<Timeline>& timeline);

}  // namespace wattlap
