#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace wattlap {

/// A file's bytes, unpacked if it is gzipped, as RapidJSON takes them. Past the end it gives NUL.
class GzipStream {
 public:
  using Ch = char;

  explicit GzipStream(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (file_) refill();
  }

  bool is_open() const { return file_ != nullptr; }
  bool at_end() const { return next_ == end_; }

  /// Why the bytes ended early, unless the file was only cut short.
  const std::string& damage() const { return damage_; }
  bool packing_is_cut_short() const { return cut_short_; }

  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): RapidJSON's.
  char Peek() const { return *next_; }
  char Take() {
    const char taken = *next_;
    if (next_ != end_ && ++next_ == end_) refill();
    return taken;
  }
  std::size_t Tell() const { return before_buffer_ + static_cast<std::size_t>(next_ - buffer_.data()); }
  // It names these, but calls them only to parse in place.
  char* PutBegin() { return nullptr; }
  void Put(char /*byte*/) {}
  std::size_t PutEnd(char* /*begin*/) { return 0; }
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  /// The parser holds a string whole, so the bytes end if this is not called for `kLongestValue` of them.
  void note_value() { last_value_at_ = before_buffer_; }

  static constexpr std::size_t kLongestValue = std::size_t{64} << 20U;

 private:
  static constexpr unsigned kBufferBytes = 1U << 18U;

  void refill() {
    before_buffer_ = Tell();
    if (before_buffer_ - last_value_at_ > kLongestValue) damage_ = "one value in it is longer than 64 MiB";
    const int count = damage_.empty() ? gzread(file_.get(), buffer_.data(), kBufferBytes) : 0;
    int code = Z_OK;
    gzerror(file_.get(), &code);
    cut_short_ = code == Z_BUF_ERROR;
    if (count < 0 && !cut_short_)
      damage_ = code == Z_ERRNO ? "it could not be read" : "its gzip data are damaged";
    next_ = buffer_.data();
    end_ = next_ + std::max(count, 0);
    *end_ = '\0';
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes + 1);
  char* next_ = buffer_.data();
  char* end_ = next_;
  std::size_t before_buffer_ = 0;
  std::size_t last_value_at_ = 0;
  std::string damage_;
  bool cut_short_ = false;
};

}  // namespace wattlap
