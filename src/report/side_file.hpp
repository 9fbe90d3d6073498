#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/report.hpp"

namespace wattlap {

/// Writes a part's timeline beside the report: "gpu_power.activity.csv" for "gpu_power.json". Returns the
/// name that the report is to give it; or nothing, with a warning in `report`.
std::optional<std::string> write_side_file(const std::string& report_path, std::string_view part,
                                           std::string_view content, Report& report);

/// The report's own path, and those of the files that it names.
std::vector<std::string> files_of(const Report& report, const std::string& report_path);

/// Makes the names of its files hold for a copy of the report at `to`.
void move_report(Report& report, const std::string& from, const std::string& to);

}  // namespace wattlap
