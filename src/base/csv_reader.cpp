#include "base/csv_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kReadBytes = 262144;
constexpr std::size_t kLongestRow = 65536;
constexpr std::size_t kMostTitleRows = 50;

/// "Power W" and "power-w" are both power_w.
std::string column_key(std::string_view title) {
  std::string key = to_lower(title);
  std::replace_if(
      key.begin(), key.end(), [](char c) { return c == ' ' || c == '-'; }, '_');
  return key;
}

}  // namespace

Result<CsvReader> CsvReader::open(const std::string& path, const std::vector<std::string>& required) {
  CsvReader reader;
  reader.file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!reader.file_) return fail("{}", errno_text());
  if (const auto filled = reader.refill(); !filled) return failure_of(filled);
  if (is_utf16(reader.buffer_)) {
    // Only a spreadsheet saves that, and no spreadsheet holds more than fits in memory.
    auto text = read_text_file(path, 64 * kMebibyte);
    if (!text) return failure_of(text);
    reader.buffer_ = std::move(*text);
    reader.file_.close();
  }
  if (reader.buffer_.starts_with(kByteOrderMark)) reader.position_ = kByteOrderMark.size();
  if (reader.buffer_.find('\n') == std::string::npos) reader.line_end_ = '\r';

  while (reader.line_number_ < kMostTitleRows) {
    const auto more = reader.next_line();
    if (!more) return failure_of(more);
    if (!*more) break;
    if (reader.take_as_header(required)) return reader;
  }
  return fail("it has no header row with {}", join(required, ", "));
}

bool CsvReader::take_as_header(const std::vector<std::string>& required) {
  const std::string line = line_;
  for (const char separator : {',', ';', '\t', '|'}) {
    separator_ = separator;
    line_ = line;
    split_line();
    header_.clear();
    for (const std::string_view title : cells_) header_.push_back(column_key(title));
    cells_.clear();
    if (std::all_of(required.begin(), required.end(), [&](const std::string& name) { return column(name); }))
      return true;
  }
  return false;
}

std::optional<std::size_t> CsvReader::column(std::string_view name) const {
  const auto found = std::find(header_.begin(), header_.end(), name);
  if (found == header_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - header_.begin());
}

Result<bool> CsvReader::refill() {
  if (!file_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kReadBytes);
  const ssize_t count = TEMP_FAILURE_RETRY(read(file_.get(), buffer_.data() + kept, kReadBytes));
  if (count < 0) return fail("{}", errno_text());
  buffer_.resize(kept + static_cast<std::size_t>(count));
  if (count == 0) file_.close();
  return count > 0;
}

Result<bool> CsvReader::next_line() {
  std::size_t end = 0;
  while ((end = buffer_.find(line_end_, position_)) == std::string::npos &&
         buffer_.size() - position_ <= kLongestRow) {
    auto more = refill();
    if (!more) return more;
    if (!*more) break;
  }
  line_ended_ = end != std::string::npos;
  if (!line_ended_) end = buffer_.size();
  if (position_ >= buffer_.size()) return false;
  ++line_number_;
  if (end - position_ > kLongestRow)
    return fail("line {} is longer than {} bytes", line_number_, kLongestRow);
  line_.assign(buffer_, position_, end - position_);
  position_ = std::min(end + 1, buffer_.size());
  return true;
}

/// Takes the quotes out of the line in place, so that the cells can be views of it.
void CsvReader::split_line() {
  cells_.clear();
  char* const line = line_.data();
  std::size_t start = 0;
  std::size_t written = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < line_.size(); ++at) {
    const char c = line[at];
    if (c == separator_ && !quoted) {
      cells_.push_back(trim({line + start, written - start}));
      start = written;
    } else if (c != '"' || (quoted && line[at + 1] == '"' && ++at > 0)) {
      line[written++] = c;
    } else {
      quoted = !quoted;
    }
  }
  cells_.push_back(trim({line + start, written - start}));
}

Result<bool> CsvReader::next_row() {
  for (;;) {
    auto more = next_line();
    if (!more || !*more) return more;
    split_line();
    const auto filled = [](std::string_view cell) { return !cell.empty(); };
    if (cells_.size() > header_.size() &&
        std::any_of(cells_.begin() + static_cast<std::ptrdiff_t>(header_.size()), cells_.end(), filled)) {
      return fail("line {} has more cells than the header; is a decimal comma unquoted?", line_number_);
    }
    if (std::any_of(cells_.begin(), cells_.end(), filled)) return true;
  }
}

Result<std::optional<double>> CsvReader::number(std::size_t column) {
  const std::string_view text = cell(column);
  if (text.empty()) return std::nullopt;
  if (separator_ == ',') {
    if (const auto value = parse_number(text)) return value;
  } else {
    saw_point_ = saw_point_ || text.find('.') != std::string_view::npos;
    saw_comma_ = saw_comma_ || text.find(',') != std::string_view::npos;
    if (saw_point_ && saw_comma_) {
      return fail(
          "line {}: numbers have both points and commas, so one may mark thousands; save them without such "
          "marks",
          line_number_);
    }
    std::string with_point(text);
    std::replace(with_point.begin(), with_point.end(), ',', '.');
    if (const auto value = parse_number(with_point)) return value;
  }
  return fail("line {}: {} is '{}', which is not a plain number", line_number_, header_[column],
              first_characters(valid_utf8(text), 40));
}

}  // namespace wattlap
