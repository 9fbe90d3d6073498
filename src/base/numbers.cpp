#include "base/numbers.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"

namespace wattlap {
namespace {

/// The number before `unit`, if the text ends in it.
std::optional<double> number_in(std::string_view text, std::string_view unit) {
  text = trim(text);
  if (!text.ends_with(unit)) return std::nullopt;
  text.remove_suffix(unit.size());
  return parse_number(trim(text));
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

Result<double> parse_quantity(std::string_view text, std::string_view unit) {
  auto value = number_in(to_lower(text), to_lower(unit));
  if (!value) value = number_in(text, "");
  // As our tables print them.
  const auto try_multiple = [&](std::string_view of, std::string_view name, double factor) {
    if (const auto many = value || unit != of ? std::nullopt : number_in(text, name)) value = *many * factor;
  };
  try_multiple("J", "kJ", 1e3);
  try_multiple("J", "MJ", 1e6);
  try_multiple("ms", "s", 1e3);
  if (!value || *value <= 0) return fail("'{}' is not a number above 0, such as 700 or 700{}", text, unit);
  return *value;
}

Result<Duration> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 5> kSecondsPer{
      {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}}};
  constexpr double kYearSec = 366.0 * 24 * 3600;
  for (const auto& [unit, factor] : kSecondsPer) {
    const auto value = number_in(text, unit);
    if (!value) continue;
    const double seconds = *value * factor;
    if (seconds < 1e-3 || seconds > kYearSec) return fail("'{}' is not between 1 ms and a year", text);
    return from_seconds(seconds);
  }
  return fail("'{}' is not a duration; write 2, 2s, 250ms, 5m or 1h", text);
}

Result<Duration> parse_wait(std::string_view text) {
  return text == "0" || text == "0s" || text == "0ms" ? Duration::zero() : parse_duration(text);
}

Result<double> parse_fraction(std::string_view text) {
  const auto percent = number_in(text, "%");
  // Rounding makes "5.7%" the very same double as "0.057".
  const auto value = percent ? round_to(*percent / 100, 12) : number_in(text, "");
  if (!value || *value < 0 || *value > 1) {
    return fail("'{}' is not a fraction from 0 to 1; write 0.05 or 5%", text);
  }
  return *value;
}

Result<double> parse_growth(std::string_view text) {
  const auto percent = number_in(text, "%");
  return percent > 100.0 ? round_to(*percent / 100, 12) : parse_fraction(text);
}

Result<std::pair<std::string, std::string>> parse_assignment(std::string_view text, std::string_view form) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) return fail("'{}' is not of the form {}", text, form);
  return std::pair{normalized(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

Result<std::uint64_t> parse_count(const std::string& text) {
  const auto count = parse_integer<std::uint64_t>(text);
  if (!(count > 0U)) return fail("'{}' is not a whole number above 0", text);
  return *count;
}

std::optional<double> rounded_ratio(std::optional<double> numerator, std::optional<double> denominator) {
  if (!numerator || !(denominator > 0.0)) return std::nullopt;
  return parse_number(fmt::format("{:.9g}", *numerator / *denominator));
}

double round_to(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  const double rounded = std::round(value * scale) / scale;
  return std::isfinite(rounded) ? rounded + 0.0 : value;  // Adding 0 turns -0 into 0.
}

std::optional<double> round_to(std::optional<double> value, int decimals) {
  if (!value) return std::nullopt;
  return round_to(*value, decimals);
}

}  // namespace wattlap
