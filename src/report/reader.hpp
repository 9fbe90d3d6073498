#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Reads a report of ours, or one that has only some of Hyperloom's fields. Unknown fields are ignored.
/// A total that the file leaves out is worked out from its cards; one that it gives as null stays unread.
Result<Report> parse_report(std::string_view text);

/// The error names the file, and the field if one is at fault.
Result<Report> read_report(const std::string& path);

}  // namespace wattlap
