// Numbers as users type them. Nothing here depends on the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.hpp"
#include "base/result.hpp"

namespace wattlap {

/// The whole text as an integer.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The whole text as a finite number.
std::optional<double> parse_number(std::string_view text);

/// A number above 0, with or without `unit` after it: "700", "700W".
Result<double> parse_quantity(std::string_view text, std::string_view unit);

/// "2", "2s", "250ms", "5m" or "1h", from 1 ms to a year.
Result<Duration> parse_duration(std::string_view text);

/// A duration, or none at all: "0".
Result<Duration> parse_wait(std::string_view text);

/// "0.05" or "5%", from 0 to 1.
Result<double> parse_fraction(std::string_view text);

/// As parse_fraction, but a percentage may pass 100. A bare "5" is still refused: it may mean 5%.
Result<double> parse_growth(std::string_view text);

/// "KEY=VALUE", split at the first "=". `form` shows the user what was expected.
Result<std::pair<std::string, std::string>> parse_assignment(std::string_view text, std::string_view form);

/// A whole number above 0.
Result<std::uint64_t> parse_count(const std::string& text);

/// To nine digits. Nothing unless both are there, and the denominator is above 0.
std::optional<double> rounded_ratio(std::optional<double> numerator, std::optional<double> denominator);

double round_to(double value, int decimals);
std::optional<double> round_to(std::optional<double> value, int decimals);

}  // namespace wattlap
