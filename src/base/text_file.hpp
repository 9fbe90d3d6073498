#pragma once

#include <string>
#include <string_view>

#include "base/file.hpp"

namespace wattlap {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Judged by a file's first bytes: its characters take two bytes or four.
bool is_wide_text(std::string_view bytes);

/// UTF-8 with no byte order mark, from UTF-8, UTF-16 or UTF-32.
Result<std::string> decode_text(std::string bytes);

/// A text file as people save it: UTF-8 with or without a byte order mark, or UTF-16. Returns UTF-8.
/// The error does not repeat the path.
Result<std::string> read_text_file(const std::string& path, std::size_t limit = kMebibyte);

}  // namespace wattlap
