#include "base/text_file.hpp"

#include <iconv.h>

#include <memory>

namespace wattlap {
namespace {

/// Without a mark, UTF-16 shows in the zero byte beside a first character that is ASCII.
const char* wide_encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != '\0' && bytes[1] == '\0')) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == '\0' && bytes[1] != '\0')) return "UTF-16BE";
  return nullptr;
}

Result<std::string> to_utf8(std::string bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    return fail("it is {}, which this system cannot convert", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  iconv(opened, &from, &from_left, &to, &to_left);
  if (from_left != 0) return fail("it starts as {} text, but is cut short or is not text", encoding);
  text.resize(text.size() - to_left);
  return text;
}

}  // namespace

bool is_utf16(std::string_view bytes) {
  return wide_encoding_of(bytes) != nullptr;
}

Result<std::string> read_text_file(const std::string& path, std::size_t limit) {
  auto text = read_file(path, limit);
  if (const char* encoding = text ? wide_encoding_of(*text) : nullptr)
    text = to_utf8(std::move(*text), encoding);
  while (text && text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace wattlap
