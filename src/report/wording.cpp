#include "report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/text.hpp"

namespace wattlap::wording {
namespace {

std::string with_digits(double value, int digits) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size < 1e-6 || size >= 1e15) return fmt::format("{:.{}g}", value, digits);
  const int decimals = std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(size))));
  return fmt::format("{:.{}f}", value, decimals);
}

}  // namespace

std::string percent(Figure fraction) {
  if (!fraction) return std::string(kUnread);
  const double value = *fraction * 100;
  const bool would_round_to_an_end = (value > 0 && value < 0.05) || (value >= 99.95 && value < 100);
  return fmt::format("{:.{}f}%", value, would_round_to_an_end ? 2 : 1);
}

std::string throttle_share(const CardReport& card) {
  const auto& bounds = card.power_throttle_bounds;
  if (!bounds || pinned_share(card)) return percent(card.power_throttle_fraction);
  return fmt::format("{:.0f}% to {:.0f}%", std::floor(bounds->low * 100), std::ceil(bounds->high * 100));
}

std::string watts(Figure value) {
  return value ? fmt::format("{:.0f} W", *value) : std::string(kUnread);
}

std::string megahertz(Figure value) {
  return value ? fmt::format("{:.0f} MHz", *value) : std::string(kUnread);
}

std::string seconds(Figure value) {
  return value ? with_digits(*value, 3) + " s" : std::string(kUnread);
}

std::string brief_time(Figure seconds) {
  if (!seconds || *seconds == 0 || *seconds >= 1) return wording::seconds(seconds);
  return *seconds < 1e-3 ? with_digits(*seconds * 1e6, 3) + " µs" : with_digits(*seconds * 1e3, 3) + " ms";
}

std::string joules(Figure value) {
  if (!value) return std::string(kUnread);
  if (*value >= 1e6) return with_digits(*value / 1e6, 3) + " MJ";
  if (*value >= 1e3) return with_digits(*value / 1e3, 3) + " kJ";
  return with_digits(*value, 3) + " J";
}

std::string number(Figure value) {
  return value ? with_digits(*value, 4) : std::string(kUnread);
}

std::string relative(double fraction) {
  const double size = std::abs(fraction) * 100;
  if (size >= 9.95 || size == 0) return fmt::format("{:.0f}%", size);
  return size < 0.005 ? "<0.01%" : fmt::format("{:.{}f}%", size, size < 0.095 ? 2 : 1);
}

std::string listed(const std::vector<std::string>& items) {
  if (items.size() <= 2) return join(items, " and ");
  return join({items.begin(), items.end() - 1}, ", ") + ", and " + items.back();
}

std::string assignments(const std::map<std::string, std::string>& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, value);
  return text;
}

std::string utc_time(Figure unix_time, const char* format) {
  constexpr double kYear9999 = 2.5e11;
  const auto whole = static_cast<std::time_t>(std::min(unix_time.value_or(0), kYear9999));
  std::tm parts{};
  std::array<char, 32> text{};
  if (unix_time && gmtime_r(&whole, &parts) != nullptr)
    std::strftime(text.data(), text.size(), format, &parts);
  return text.data();
}

std::string spaced(std::string_view name) {
  std::string words(name);
  std::replace(words.begin(), words.end(), '_', ' ');
  return words;
}

std::string unit_of_work(std::string_view kind) {
  const std::string unit = spaced(kind);
  const auto drop = [&](std::size_t letters) { return unit.substr(0, unit.size() - letters); };
  if (unit.ends_with("ies")) return drop(3) + "y";
  if (unit.ends_with("tches") || unit.ends_with("sses")) return drop(2);
  return unit.size() > 2 && unit.ends_with('s') && !unit.ends_with("ss") ? drop(1) : unit;
}

}  // namespace wattlap::wording
