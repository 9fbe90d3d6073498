#pragma once

#include <string>

#include "base/result.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Gives each card's windows the energy between their first start and last end, from the round's samples.
Result<void> add_busy_energy(const std::string& samples_path, const Report& report, ActivityReport& activity);

}  // namespace wattlap
