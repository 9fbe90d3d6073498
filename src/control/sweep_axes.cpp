#include "control/sweep_axes.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

Result<void> add_values(std::string_view item, std::vector<double> figures, std::vector<double>& values) {
  if (figures.size() == 1) figures = {figures[0], figures[0], 1};
  if (figures.size() != 3 || figures[2] <= 0)
    return fail("'{}' is not FIRST:LAST:STEP, such as 700:1400:100", item);
  const double steps = std::abs(figures[1] - figures[0]) / figures[2];
  if (steps + static_cast<double>(values.size()) >= kMostSettings)
    return fail("that is more than the limit of {} settings", kMostSettings);
  if (std::abs(steps - std::round(steps)) > 1e-9)
    log::warning(fmt::format("the steps of {} do not reach {:g}, which is left out", item, figures[1]));
  for (int step = 0; step <= steps + 1e-9; ++step) {
    // Rounded, since three steps of 0.1 are not 0.3 in binary.
    const double value = round_to(figures[0] + std::copysign(step * figures[2], figures[1] - figures[0]), 9);
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  return {};
}

/// An item such as "host:8000" is a value like any other.
Result<std::vector<std::string>> values_in(std::string_view item) {
  std::vector<double> figures;
  const auto parts = split(item, ':');
  for (const std::string_view part : parts) {
    if (const auto figure = parse_number(part)) figures.push_back(*figure);
  }
  if (parts.size() != 3 || figures.size() != 3) return std::vector{std::string(item)};
  std::vector<double> numbers;
  if (const auto added = add_values(item, figures, numbers); !added) return failure_of(added);
  std::vector<std::string> values;
  values.reserve(numbers.size());
  for (const double number : numbers) values.push_back(fmt::format("{}", number));
  return values;
}

Result<std::string> filled_in(const std::string& word, const Params& params) {
  static const RE2 placeholder(R"((?s)(.*?)(?:(\$\{)|\{(\{[A-Za-z_][\w-]*\})\}|\{([A-Za-z_][\w-]*)\}))",
                               RE2::Latin1);
  re2::StringPiece rest(word);
  std::string filled;
  for (std::string before, shells, escaped, name;
       RE2::Consume(&rest, placeholder, &before, &shells, &escaped, &name);) {
    filled.append(before).append(shells).append(escaped);
    if (name.empty()) continue;
    if (!params.contains(name))
      return fail("{{{0}}} is not a --param; for the text itself, write {{{{{0}}}}}", name);
    filled += params.at(name);
  }
  return filled.append(rest.data(), rest.size());
}

}  // namespace

Result<std::vector<double>> parse_setting_list(std::string_view text, std::string_view unit) {
  std::vector<double> values;
  for (const std::string_view item : split(text, ',')) {
    if (item.size() == 1 && item.data() != &text.back() && parse_integer<int>(item))
      return fail("in '{}', is the comma after {} a thousands mark? Write numbers without those", text, item);
    std::vector<double> figures;
    for (const std::string_view part : split(item, ':')) {
      const auto figure = parse_quantity(trim(part), unit);
      if (!figure) return failure_of(figure);
      figures.push_back(*figure);
    }
    if (const auto added = add_values(item, figures, values); !added) return failure_of(added);
  }
  return values;
}

Result<ParamAxis> ParamAxis::parse(const std::string& text) {
  const auto parts = parse_assignment(text, "NAME=LIST");
  if (!parts) return failure_of(parts);
  ParamAxis axis{parts->first};
  if (!RE2::FullMatch(axis.name, R"([A-Za-z_][\w-]{0,63})"))
    return fail("'{}' is not a name of up to 64 letters, digits, _ and -", axis.name);
  for (const std::string_view item : split(parts->second, ',')) {
    if (trim(item).empty()) return fail("{} has an empty value", axis.name);
    if (value_without_secrets(axis.name, item) != item)
      return fail(
          "{} looks like a secret, which reports would mask; rename it, or pass it in the environment",
          axis.name);
    if (RE2::FullMatch(std::string(item), R"(0\d\d)") && !axis.values.empty() &&
        axis.values.back().front() != '0')
      return fail("is the comma before {} a thousands mark? Write numbers without those", item);
    const auto values = values_in(trim(item));
    if (!values) return failure_of(values);
    for (const std::string& value : *values) {
      if (std::count(axis.values.begin(), axis.values.end(), value) == 0) axis.values.push_back(value);
    }
    if (axis.values.size() > kMostSettings)
      return fail("that is more than the limit of {} settings", kMostSettings);
  }
  return axis;
}

std::string ParamAxis::variable() const {
  std::string text = "WATTLAP_PARAM_";
  for (const char letter : name) text += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  return text;
}

bool ParamAxis::is_named_in(const std::vector<std::string>& words) const {
  const RE2 mention(fmt::format(R"(\{{{}\}}|{}\b)", name, variable()), RE2::Latin1);
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return RE2::PartialMatch(word, mention); });
}

Result<std::vector<std::string>> fill_in(std::vector<std::string> words, const Params& params) {
  if (params.empty()) return words;
  for (std::string& word : words) {
    const auto filled = filled_in(word, params);
    if (!filled) return failure_of(filled);
    word = *filled;
  }
  return words;
}

}  // namespace wattlap
