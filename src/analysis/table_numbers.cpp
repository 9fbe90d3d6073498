#include "analysis/table_numbers.hpp"

#include <algorithm>
#include <array>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

/// Lower case, without its unit, and with a plain space for each other blank or apostrophe.
std::string bare_number(const NumberCell& cell) {
  std::string text = to_lower(cell.text);
  for (const std::string_view gap :
       {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99", "\xA0", "'"}) {
    for (std::size_t at = 0; (at = text.find(gap, at)) != std::string::npos;)
      text.erase(at + 1, gap.size() - 1)[at] = ' ';
  }
  std::string_view rest = trim(text);
  if (rest.size() > cell.unit.size() && rest.ends_with(to_lower(cell.unit)))
    rest.remove_suffix(cell.unit.size());
  if (rest.starts_with('+')) rest.remove_prefix(1);
  return std::string(trim(rest));
}

bool means_unread(std::string_view text) {
  constexpr std::array<std::string_view, 9> kWords{"",    "-",    "n/a",  "#n/a",  "na",
                                                   "nan", "null", "none", "unread"};
  return std::find(kWords.begin(), kWords.end(), text) != kWords.end();
}

/// The whole part of a number, without its thousands marks. Nothing if they stand in the wrong places.
std::optional<std::string> ungrouped(std::string_view whole, char mark) {
  const auto groups = split(whole, mark);
  if (groups.size() == 1) return std::string(whole);
  std::string digits(groups.front());
  if (digits.size() > 3 || digits.starts_with('0') || parse_integer<int>(digits).value_or(0) == 0)
    return std::nullopt;
  for (std::size_t index = 1; index < groups.size(); ++index) {
    if (groups[index].size() != 3 || !parse_integer<unsigned>(groups[index])) return std::nullopt;
    digits += groups[index];
  }
  return digits;
}

/// What a cell says under each of the two conventions.
struct TwoReadings {
  explicit TwoReadings(std::string_view text) : point(with(text, '.', ',')), comma(with(text, ',', '.')) {}

  static Figure with(std::string_view text, char decimal, char thousands) {
    const std::size_t at = std::min(text.find(decimal), text.size());
    const std::string_view whole = text.substr(0, at);
    auto plain = ungrouped(whole, whole.find(' ') == std::string_view::npos ? thousands : ' ');
    if (plain && at < text.size()) plain->append(".").append(text.substr(at + 1));
    // Where the comma is the decimal mark, a point that marks no thousands is no number.
    const bool stray = plain && at == text.size() && plain->find('.') != std::string::npos;
    return plain && !stray ? parse_number(*plain) : std::nullopt;
  }

  Figure under(char decimal) const { return decimal == '.' ? point : comma; }

  Figure point;
  Figure comma;
};

/// What the cells that can be read in only one way show of the table.
struct Convention {
  std::optional<char> decimal;
  const NumberCell* shown_by = nullptr;  ///< Nothing if the user said so.
  bool marks_thousands = false;
};

const char* mark_name(char decimal) {
  return decimal == '.' ? "point" : "comma";
}

Result<void> learn_from(const NumberCell& cell, Convention& convention) {
  const std::string text = bare_number(cell);
  if (means_unread(text)) return {};
  const TwoReadings readings(text);
  if (!readings.point && !readings.comma) return fail("{}, which is not a plain number", cell.quoted());
  if (readings.point && readings.comma) return {};
  const char decimal = readings.point ? '.' : ',';
  if (!convention.decimal) convention = {decimal, &cell};
  if (convention.decimal != decimal) {
    if (convention.shown_by == nullptr)
      return fail("{}, which does not go with --decimal-mark {}", cell.quoted(),
                  mark_name(*convention.decimal));
    return fail("{}, but on {}; use a decimal point or a decimal comma throughout", cell.quoted(),
                convention.shown_by->quoted());
  }
  if (text.find(decimal == '.' ? ',' : '.') != std::string::npos) convention.marks_thousands = true;
  return {};
}

Result<Figure> value_under(const NumberCell& cell, const Convention& convention, char separator) {
  const std::string text = bare_number(cell);
  if (means_unread(text)) return std::nullopt;
  const TwoReadings readings(text);
  if (!readings.point || !readings.comma) return readings.point ? readings.point : readings.comma;
  if (readings.point == readings.comma) return readings.point;
  const char mark = text.find(',') == std::string::npos ? '.' : ',';
  // Between commas, a point is a decimal point unless something says otherwise.
  if (convention.decimal ? convention.decimal == mark : separator == ',' && mark == '.')
    return readings.under(mark);
  if (convention.marks_thousands) return readings.under(*convention.decimal);
  return fail("{}, where the {} may mark thousands; give --decimal-mark point for {}, or comma for {}",
              cell.quoted(), mark_name(mark), *readings.point, *readings.comma);
}

}  // namespace

Result<char> parse_decimal_mark(std::string_view text) {
  if (text == "point" || text == ".") return '.';
  if (text == "comma" || text == ",") return ',';
  return fail("'{}' is neither point nor comma", text);
}

std::string NumberCell::quoted() const {
  return fmt::format("line {}: {} is '{}'", line, column, shortened(valid_utf8(text), 40));
}

Result<std::vector<Figure>> read_table_numbers(const std::vector<NumberCell>& cells, char separator,
                                               std::optional<char> decimal_mark) {
  Convention convention{.decimal = decimal_mark, .marks_thousands = decimal_mark.has_value()};
  for (const NumberCell& cell : cells) {
    if (const auto learned = learn_from(cell, convention); !learned) return failure_of(learned);
  }
  std::vector<Figure> values;
  values.reserve(cells.size());
  for (const NumberCell& cell : cells) {
    const auto value = value_under(cell, convention, separator);
    if (!value) return failure_of(value);
    values.push_back(*value);
  }
  return values;
}

}  // namespace wattlap
