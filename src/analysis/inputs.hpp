#pragma once

#include <string>
#include <vector>

#include "analysis/round_summary.hpp"
#include "base/result.hpp"

namespace wattlap {

/// The reports that `inputs` name, in order. A folder stands for every gpu_power*.json under it.
/// A file that is named twice counts once, or it would pass for a repeat.
Result<std::vector<std::string>> find_reports(const std::vector<std::string>& inputs);

/// Fails with the first report, in order, that cannot be read.
Result<std::vector<RoundSummary>> read_summaries(const std::vector<std::string>& paths);

}  // namespace wattlap
