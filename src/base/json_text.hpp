#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "base/result.hpp"

namespace wattlap {

constexpr int kDeepestJson = 64;

/// How far the brackets of the value that opens a text go, without parsing it.
struct BracketScan {
  std::size_t length = std::string_view::npos;  ///< npos if they never close.
  bool too_deep = false;
};

/// No string of valid JSON holds a line break, so one ends a string.
BracketScan scan_brackets(std::string_view text, int deepest);

/// Parses a user's JSON document. The error says where it goes wrong, or that it is cut short.
Result<void> parse_json(std::string_view text, nlohmann::json& document);

/// On one line, with no newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const nlohmann::json& document);

}  // namespace wattlap
