#pragma once

#include <rapidjson/reader.h>
#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace wattlap {

/// A file's bytes, unpacked if it is gzipped, a piece at a time.
class GzipFile {
 public:
  explicit GzipFile(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {}

  bool is_open() const { return file_ != nullptr; }

  /// Replaces the last piece. A NUL follows it. It is empty at the end.
  [[gnu::noinline]] std::string_view next_piece() {
    before_piece_ += piece_bytes_;
    if (before_piece_ - last_value_at_ > kLongestValue) damage_ = "one value in it is longer than 64 MiB";
    buffer_.resize(kBufferBytes + 1);
    const int count = damage_.empty() ? gzread(file_.get(), buffer_.data(), kBufferBytes) : 0;
    int code = Z_OK;
    gzerror(file_.get(), &code);
    cut_short_ = code == Z_BUF_ERROR;
    if (count < 0 && !cut_short_)
      damage_ = code == Z_ERRNO ? "it could not be read" : "its gzip data are damaged";
    piece_bytes_ = static_cast<std::size_t>(std::max(count, 0));
    buffer_[piece_bytes_] = '\0';
    return {buffer_.data(), piece_bytes_};
  }

  /// Puts `text` before the rest of the last piece, from `rest` on, and gives the two as one piece.
  std::string_view put_back(std::string_view text, const char* rest) {
    const auto at = static_cast<std::size_t>(rest - buffer_.data());
    if (at < text.size()) {
      // Offsets in the file are then a little off, until the next piece.
      buffer_.insert(buffer_.begin(), text.size() - at, ' ');
      piece_bytes_ += text.size() - at;
    }
    const std::size_t start = std::max(at, text.size()) - text.size();
    std::copy(text.begin(), text.end(), buffer_.data() + start);
    return {buffer_.data() + start, piece_bytes_ - start};
  }

  std::size_t offset_of(const char* in_piece) const {
    return before_piece_ + static_cast<std::size_t>(in_piece - buffer_.data());
  }

  /// A parser holds a string whole, so the bytes end if this is not called for too many of them.
  void note_value() { last_value_at_ = before_piece_; }

  /// Why the bytes ended early, unless the file was only cut short.
  const std::string& damage() const { return damage_; }
  bool packing_is_cut_short() const { return cut_short_; }

 private:
  static constexpr unsigned kBufferBytes = 1U << 18U;
  static constexpr std::size_t kLongestValue = std::size_t{64} << 20U;

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes + 1);
  std::size_t piece_bytes_ = 0;
  std::size_t before_piece_ = 0;
  std::size_t last_value_at_ = 0;
  std::string damage_;
  bool cut_short_ = false;
};

/// A place in such a file, as RapidJSON takes it. Past the end it gives NUL.
class GzipStream {
 public:
  using Ch = char;

  explicit GzipStream(GzipFile& file) : file_(&file) { enter(file.next_piece()); }

  bool at_end() const { return next_ >= end_; }
  void put_back(std::string_view text) { enter(file_->put_back(text, next_)); }

  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): RapidJSON's.
  char Peek() const { return *next_; }
  [[gnu::always_inline]] char Take() {
    const char taken = *next_;
    if (++next_ >= end_) [[unlikely]]
      enter(file_->next_piece());
    return taken;
  }
  std::size_t Tell() const { return file_->offset_of(next_); }
  // It names these, but calls them only to parse in place.
  char* PutBegin() { return nullptr; }
  void Put(char /*byte*/) {}
  std::size_t PutEnd(char* /*begin*/) { return 0; }
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

 private:
  void enter(std::string_view piece) {
    next_ = piece.data();
    end_ = next_ + piece.size();
  }

  GzipFile* file_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace wattlap

/// It comes between all tokens, and is too short to be worth a call.
template <>
[[gnu::always_inline]] inline void rapidjson::SkipWhitespace(wattlap::GzipStream& is) {
  for (char c = is.Peek(); c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); c = is.Peek())
    is.Take();
}
