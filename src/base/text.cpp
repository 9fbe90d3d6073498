#include "base/text.hpp"

#include <fmt/core.h>
#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <memory>

namespace wattlap {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

bool is_unprintable(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7F && c <= 0x9F);
  const bool reorders_or_breaks = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return control || reorders_or_breaks || c == 0xFFFE || c == 0xFFFF;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string valid_utf8(std::string_view text) {
  // The library throws at a sequence that the end cuts short, so the text gets one more character.
  std::string result = utf8::replace_invalid(std::string(text) + ' ');
  result.pop_back();
  return result;
}

std::string normalized(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return static_cast<unsigned char>(c) < 0x80U; }))
    return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  const auto length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                   &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owned(bytes, std::free);
  return length < 0 ? std::string(text) : std::string(bytes, bytes + length);
}

std::string_view first_characters(std::string_view text, std::size_t characters) {
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (!is_continuation(text[end]) && characters-- == 0) return text.substr(0, end);
  }
  return text;
}

std::size_t count_characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::count_if(text.begin(), text.end(), is_continuation));
}

std::string shortened(std::string_view text, std::size_t characters) {
  if (count_characters(text) <= characters) return std::string(text);
  return std::string(first_characters(text, characters - 1)) + "…";
}

std::string spell_unprintable(std::string_view text, std::string (*spell)(unsigned code_point)) {
  const std::string valid = valid_utf8(text);
  std::string result;
  result.reserve(valid.size());
  for (auto next = valid.begin(); next != valid.end();) {
    const auto start = next;
    const char32_t c = utf8::unchecked::next(next);
    is_unprintable(c) ? result.append(spell(c)) : result.append(start, next);
  }
  return result;
}

std::string printable(std::string_view text) {
  return spell_unprintable(
      text, [](unsigned c) { return c <= 0xFF ? fmt::format("\\x{:02x}", c) : fmt::format("\\u{:04x}", c); });
}

std::string escape_csv(std::string_view text) {
  std::string cell;
  // Some spreadsheets also split at semicolons, whatever the quotes.
  bool at_start = true;
  for (const char c : printable(text)) {
    if (at_start && std::string_view("=+-@").find(c) != std::string_view::npos) cell += '\'';
    if (c == '"') cell += '"';
    cell += c;
    at_start = c == ';' || (at_start && (c == ' ' || c == '"'));
  }
  return cell.find_first_of(",;\" ") == std::string::npos ? cell : '"' + cell + '"';
}

std::string number_ranges(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    ranges.push_back(last == first ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return join(ranges, ",");
}

std::string name_cards(const std::vector<int>& numbers) {
  return (numbers.size() == 1 ? "card " : "cards ") + number_ranges(numbers);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace wattlap
