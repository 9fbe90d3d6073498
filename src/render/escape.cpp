#include "render/escape.hpp"

#include <cctype>

#include "base/text.hpp"

namespace wattlap {
namespace {

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

void append_for_markup(std::string& text, char c) {
  switch (c) {
    case '&':
      text += "&amp;";
      break;
    case '<':
      text += "&lt;";
      break;
    case '>':
      text += "&gt;";
      break;
    case '"':
      text += "&quot;";
      break;
    case '\'':
      text += "&#39;";
      break;
    default:
      text += c;
  }
}

/// Characters that mean something to Markdown only in certain places.
bool is_markup_here(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at + 1);
  const bool ends_word = after.empty() || after.front() == ' ';
  switch (text[at]) {
    case '_':
      return before.empty() || after.empty() || !is_word_character(before.back()) ||
             !is_word_character(after.front());
    case ':':
      return after.starts_with("//") || (!after.empty() && is_word_character(after.front()));
    case '-':
    case '+':
    case '=':
      return trim(before).empty() && (ends_word || after.front() == text[at]);
    case '.':
    case ')':
      return before.ends_with("www") || (ends_word && !before.empty() &&
                                         before.find_first_not_of("0123456789 ") == std::string_view::npos);
    default:
      return false;
  }
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) append_for_markup(escaped, c);
  return escaped;
}

std::string escape_markdown(std::string_view text) {
  const std::string safe = printable(text);
  std::string escaped;
  for (std::size_t at = 0; at < safe.size(); ++at) {
    const char c = safe[at];
    if (is_one_of(c, "<>&")) {
      append_for_markup(escaped, c);
      continue;
    }
    if (is_one_of(c, "\\`*[]|~#!$") || is_markup_here(safe, at) ||
        (c == '(' && at > 0 && safe[at - 1] == ']'))
      escaped += '\\';
    escaped += c;
    // A backslash does not stop a code host from notifying @someone or linking #12. A word joiner does.
    if (is_one_of(c, "@#")) escaped += "&#8288;";
  }
  return escaped;
}

}  // namespace wattlap
