#include "launch/markers/caught_number.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

/// Between the digits of one number. The last three are the spaces that locales put between thousands.
constexpr std::array<std::string_view, 13> kInsideNumbers{".", "e", "E", "e+",     "E+",     "e-",    "E-",
                                                          ",", "_", "'", "\u00a0", "\u2009", "\u202f"};
constexpr std::size_t kFirstThousandsMark = 7;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Grows a part of a line, to either side, for as long as the number goes on.
class NumberSpan {
 public:
  explicit NumberSpan(const Catch& caught)
      : caught_(caught), start_(offset_of(caught.group)), end_(start_ + caught.group.size()) {
    while (const std::size_t step = step_back()) start_ -= step;
    while (const std::size_t step = step_on()) end_ += step;
  }

  std::string_view text() const { return caught_.line.substr(start_, end_ - start_); }
  char before(std::size_t distance = 1) const { return start_ >= distance ? at(start_ - distance) : ' '; }
  char after(std::size_t distance = 1) const { return at(end_ + distance - 1); }

 private:
  std::size_t offset_of(std::string_view part) const {
    return static_cast<std::size_t>(part.data() - caught_.line.data());
  }
  char at(std::size_t index) const { return index < caught_.line.size() ? caught_.line[index] : ' '; }

  /// Whether `mark` stands here between two digits. One that the pattern itself spells out parts two numbers.
  bool joins(std::string_view mark, std::size_t index) const {
    if (index == 0 || !is_digit(at(index - 1)) || !is_digit(at(index + mark.size())) ||
        !caught_.line.substr(index).starts_with(mark))
      return false;
    const bool in_match =
        index >= offset_of(caught_.match) && index < offset_of(caught_.match) + caught_.match.size();
    return !in_match || is_letter(mark[0]) ||
           caught_.pattern.find(mark == "." ? "\\." : mark) == std::string_view::npos;
  }

  std::size_t step_back() const {
    if (is_digit(before()) && is_digit(at(start_))) return 1;
    for (const std::string_view mark : kInsideNumbers) {
      if (start_ >= mark.size() && joins(mark, start_ - mark.size())) return mark.size() + 1;
    }
    return 0;
  }

  std::size_t step_on() const {
    if (end_ > start_ && is_digit(after()) && is_digit(at(end_ - 1))) return 1;
    for (const std::string_view mark : kInsideNumbers) {
      // In a name such as "batch_128_256" these are two numbers.
      if (joins(mark, end_) && (mark != "_" || before() != '_')) return mark.size() + 1;
    }
    return 0;
  }

  const Catch& caught_;
  std::size_t start_;
  std::size_t end_;
};

}  // namespace

std::optional<double> caught_number(std::string text) {
  for (std::size_t index = kFirstThousandsMark + 1; index < kInsideNumbers.size(); ++index) {
    const std::string_view mark = kInsideNumbers[index];
    for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at))
      text.replace(at, mark.size(), ",");
  }
  const auto groups = split(std::string_view(text).substr(0, text.find('.')), ',');
  if (std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; }))
    std::erase(text, ',');
  const auto number = parse_number(trim(text));
  return number >= 0.0 && number < 1e18 ? number : std::nullopt;
}

Result<double> whole_number(const Catch& caught) {
  const NumberSpan span(caught);
  const std::string_view text = span.text();
  const auto refuse = [&](std::string_view prefix, std::string_view suffix, const char* why) {
    return fail("'{}{}{}' {}", prefix, shortened(valid_utf8(text), 40), suffix, why);
  };
  const bool stands_alone = std::string_view(" \t=:(").find(span.before(2)) != std::string_view::npos;
  if ((span.before() == '-' || span.before() == '.') && stands_alone)
    return refuse(std::string(1, span.before()), "", "is negative, or lacks its first digit");
  const bool ends_match = text.data() + text.size() >= caught.match.data() + caught.match.size();
  if (ends_match && std::string_view("kKMGBT").find(span.after()) != std::string_view::npos &&
      !is_letter(span.after(2)))
    return refuse("", std::string(1, span.after()), "is rounded");
  static const RE2 multiple(R"( (?:[kKMB]|thousand|million|billion)(?:\s|$))");
  static const RE2 spaced_groups(R"((?:^|\s)\d{1,3} \d{3} $)");
  const auto at = static_cast<std::size_t>(text.data() - caught.line.data());
  re2::StringPiece rest(text.data() + text.size(), caught.line.size() - at - text.size());
  if (ends_match && RE2::Consume(&rest, multiple)) return refuse("", " ...", "is rounded");
  if (text.size() == 3 && text.data() == caught.match.data() &&
      RE2::PartialMatch({caught.line.data(), at}, spaced_groups))
    return refuse("... ", "", "can be read in two ways");
  const auto number = caught_number(std::string(text));
  if (!number) return refuse("", "", "is not a number");
  if (text.size() == caught.group.size()) return *number;
  // What the pattern did not ask for is taken only where it can mean one thing.
  const bool starts_in_word =
      text.data() != caught.group.data() && (is_letter(span.before()) || span.before() == '_');
  const auto point = text.find('.');
  const bool may_mark_thousands = point <= 3 && text.size() == point + 4 && text[0] != '0';
  if (starts_in_word || may_mark_thousands) return refuse("", "", "can be read in two ways");
  return *number;
}

}  // namespace wattlap
