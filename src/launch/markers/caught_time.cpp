#include "launch/markers/caught_time.hpp"

#include <cmath>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {

std::optional<double> time_of_day(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() != 3) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const auto number = parse_number(part);
    if (!(number >= 0.0 && number < 61.0)) return std::nullopt;
    seconds = 60 * seconds + *number;
  }
  return seconds;
}

double seconds_between(double begin, double end) {
  constexpr double kDaySec = 86400;
  return std::fmod(end - begin + kDaySec, kDaySec);
}

double milliseconds_in(std::string_view unit) {
  if (unit == "ns") return 1e-6;
  if (unit == "us") return 1e-3;
  return unit == "s" ? 1e3 : 1;
}

}  // namespace wattlap
