#include "base/text_file.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

namespace wattlap {
namespace {

/// It finds the encoding, and skips a byte order mark.
using DetectingStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

rapidjson::MemoryStream stream_of(std::string_view bytes) {
  const char* start = bytes.data();
  return {start != nullptr ? start : "", bytes.size()};
}

}  // namespace

bool is_wide_text(std::string_view bytes) {
  rapidjson::MemoryStream stream = stream_of(bytes);
  return DetectingStream(stream).GetType() != rapidjson::kUTF8;
}

Result<std::string> decode_text(std::string bytes) {
  if (is_wide_text(bytes)) {
    rapidjson::MemoryStream stream = stream_of(bytes);
    rapidjson::StringBuffer text;
    bool sound = bytes.size() % 2 == 0;
    for (DetectingStream wide(stream); sound && (wide.Peek() != 0 || stream.Tell() < bytes.size());)
      sound = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(wide, text);
    if (!sound) return fail("it starts as UTF-16 text, but is cut short or is not text");
    bytes.assign(text.GetString(), text.GetSize());
  }
  while (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  return bytes;
}

Result<std::string> read_text_file(const std::string& path, std::size_t limit) {
  return read_file(path, limit).and_then(decode_text);
}

}  // namespace wattlap
