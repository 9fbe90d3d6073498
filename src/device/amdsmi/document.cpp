#include "device/amdsmi/document.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "device/amdsmi/output.hpp"

namespace wattlap::amdsmi {
namespace {

using nlohmann::json;

constexpr int kMostAttempts = 100;
constexpr int kDeepestNesting = 32;
constexpr std::size_t kLongestQuote = 160;

/// Where the value that opens `text` closes; npos if it never does, or nests absurdly.
std::size_t end_of_value(std::string_view text) {
  return scan_brackets(text, kDeepestNesting).length;
}

std::string_view after_line(std::string_view text) {
  const auto end = text.find('\n');
  return end == std::string_view::npos ? std::string_view() : text.substr(end + 1);
}

/// Tells "[{" and "{"gpu"" from the "[WARNING]" of a banner.
bool opens_document(std::string_view text) {
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const auto next = text.find_first_not_of(" \t\r\n", 1);
  return next == std::string_view::npos ||
         std::string_view("\"{}]").find(text[next]) != std::string_view::npos;
}

std::string first_line(std::string_view text) {
  text = trim(text);
  const std::string line = valid_utf8(trim(text.substr(0, std::min(text.find('\n'), 4 * kLongestQuote))));
  return std::string(first_characters(line, kLongestQuote));
}

/// An empty list when the document is about something else, such as CPUs.
json gpu_entries_of(json document) {
  if (document.contains("gpu_data")) document = json(std::move(document["gpu_data"]));
  json entries = json::array();
  if (document.contains("gpu")) {
    entries.push_back(std::move(document));
  } else if (document.is_array()) {
    for (json& entry : document) {
      if (entry.contains("gpu")) entries.push_back(std::move(entry));
    }
  }
  return entries;
}

}  // namespace

Result<std::string> find_gpu_entries(std::string_view text, json& entries) {
  bool saw_document = false;
  std::string_view rest = text;
  for (int attempts = 0; !rest.empty() && attempts < kMostAttempts; rest = after_line(rest)) {
    if (!opens_document(rest)) continue;
    ++attempts;
    // Going on past an unfinished document could take one of its entries for the whole.
    const std::size_t length = end_of_value(rest);
    if (length == std::string_view::npos) return fail("printed half a document");
    const std::string_view candidate = rest.substr(0, length);
    rest.remove_prefix(length);

    json document = json::parse(candidate, nullptr, false);
    if (document.is_discarded()) continue;
    if (document.contains("error")) return fail("failed: {}", error_sentence(candidate));
    saw_document = true;
    entries = gpu_entries_of(std::move(document));
    if (!entries.empty())
      return first_line(text.substr(0, static_cast<std::size_t>(candidate.data() - text.data())));
  }
  if (saw_document) return fail("showed no GPU");
  if (trim(text).empty()) return fail("printed nothing");
  return fail("printed no JSON document: {}", first_line(text));
}

std::string error_sentence(std::string_view text) {
  text = trim(text);
  // Python ends a traceback with the exception.
  if (text.starts_with("Traceback")) text = text.substr(text.rfind('\n') + 1);
  if (text.starts_with("amdsmi_cli_exceptions.") && text.find(": ") != std::string_view::npos) {
    text = text.substr(text.find(": ") + 2);
  }
  if (opens_document(text) && end_of_value(text) != std::string_view::npos) {
    const json document = json::parse(text.substr(0, end_of_value(text)), nullptr, false);
    const auto error = document.find("error");
    if (error != document.end() && error->is_string())
      return first_line(error->get_ref<const std::string&>());
  }
  return first_line(text);
}

}  // namespace wattlap::amdsmi
