#pragma once

#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "launch/run_options.hpp"
#include "report/report.hpp"

namespace wattlap {

/// "wattlap 0.1.0".
std::string_view generator();

/// Replaces "%h" with the host's name, and "%%" with "%".
std::string expand_path(std::string_view pattern);

ClocksReport clocks_report(const ClockReadings& clocks);

/// A report that says what runs, where and when, and has no figure yet.
Report report_header(const RecordingOptions& options, const ClockReadings& start);

}  // namespace wattlap
