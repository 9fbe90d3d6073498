// How figures are spelled wherever people read them, so that every table and message agrees.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace wattlap::wording {

constexpr std::string_view kUnread = "unread";

/// "99.9%". Only an exact 0 or 1 prints as 0.0% or 100.0%.
std::string percent(Figure fraction);

/// A card's power share, or where only its bounds are known, "63% to 100%".
std::string throttle_share(const CardReport& card);

std::string watts(Figure value);
std::string megahertz(Figure value);
std::string seconds(Figure value);

/// In the unit that suits it: "14.0 µs", "3.64 ms" or "1.20 s".
std::string brief_time(Figure seconds);

/// "843 J", "12.4 kJ" or "3.10 MJ".
std::string joules(Figure value);

/// Four significant digits, and no exponent for everyday sizes.
std::string number(Figure value);

/// The size of a change, without its sign: "38%", "4.2%", "0.05%".
std::string relative(double fraction);

/// "a", "a and b" or "a, b, and c".
std::string listed(const std::vector<std::string>& items);

/// "a=1, b=2".
std::string assignments(const std::map<std::string, std::string>& values);

/// "2026-03-01 12:00:00 UTC", or as `format` tells strftime. Empty if unread.
std::string utc_time(Figure unix_time, const char* format = "%F %T UTC");

/// "output tokens" for "output_tokens".
std::string spaced(std::string_view name);

/// "output token" for "output_tokens".
std::string unit_of_work(std::string_view kind);

}  // namespace wattlap::wording
