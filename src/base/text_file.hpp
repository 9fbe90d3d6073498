#pragma once

#include <string>
#include <string_view>

#include "base/file.hpp"

namespace wattlap {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Judged by a file's first bytes.
bool is_utf16(std::string_view bytes);

/// A text file as people save it: UTF-8 with or without a byte order mark, or UTF-16. Returns UTF-8.
/// The error does not repeat the path.
Result<std::string> read_text_file(const std::string& path, std::size_t limit = kMebibyte);

}  // namespace wattlap
