#pragma once

#include <string>

#include "report/report.hpp"

namespace wattlap {

/// The text of gpu_power.json. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_text(Report report);

}  // namespace wattlap
