#include "base/json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace wattlap {

BracketScan scan_brackets(std::string_view text, int deepest) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (c == '\\') ++at;
      in_string = c != '"' && c != '\n';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      if (++depth > deepest) return {.too_deep = true};
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return {.length = at + 1};
    }
  }
  return {};
}

Result<void> parse_json(std::string_view text, nlohmann::json& document) {
  if (trim(text).empty()) return fail("it is empty");
  if (scan_brackets(text, kDeepestJson).too_deep)
    return fail("it nests deeper than the limit of {} levels", kDeepestJson);
  try {
    document = nlohmann::json::parse(text);
    return {};
  } catch (const nlohmann::json::parse_error& error) {
    if (error.byte > text.size()) return fail("it is cut short: its JSON never ends");
    const std::string_view before = text.substr(0, error.byte - 1);
    const std::string line = valid_utf8(trim(text.substr(before.rfind('\n') + 1, 200)));
    return fail("it is not valid JSON at line {}: {}", std::count(before.begin(), before.end(), '\n') + 1,
                first_characters(split(line, '\n').front(), 60));
  } catch (const nlohmann::json::out_of_range&) {
    return fail("it holds a number that is too large");
  }
}

std::string json_line(const nlohmann::json& document) {
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace wattlap
