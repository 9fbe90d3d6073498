#pragma once

#include <optional>
#include <string_view>

namespace wattlap {

/// The seconds since midnight of "17:54:38.800".
std::optional<double> time_of_day(std::string_view text);

/// From one time of day to a later one, which may be past midnight.
double seconds_between(double begin, double end);

/// For "ns", "us" and "s"; 1 for any other name.
double milliseconds_in(std::string_view unit);

}  // namespace wattlap
