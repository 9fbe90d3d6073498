// How figures are spelled wherever people read them, so that every table and message agrees.
#pragma once

#include <string>
#include <string_view>

#include "report/report.hpp"

namespace wattlap::wording {

constexpr std::string_view kUnread = "unread";

/// "99.9%". Only an exact 0 or 1 prints as 0.0% or 100.0%.
std::string percent(Figure fraction);

std::string watts(Figure value);
std::string megahertz(Figure value);
std::string seconds(Figure value);

/// "843 J", "12.4 kJ" or "3.10 MJ".
std::string joules(Figure value);

/// Four significant digits, and no exponent for everyday sizes.
std::string number(Figure value);

/// "output token" for "output_tokens".
std::string unit_of_work(std::string_view kind);

}  // namespace wattlap::wording
