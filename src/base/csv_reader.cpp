#include "base/csv_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/spirit/home/x3/char.hpp>
#include <boost/spirit/home/x3/core.hpp>
#include <boost/spirit/home/x3/operator.hpp>
#include <boost/spirit/home/x3/string.hpp>
#include <cstring>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kReadBytes = 262144;
constexpr std::size_t kLongestRow = 65536;
constexpr std::size_t kMostTitleRows = 50;
constexpr std::size_t kMostLinesInARow = 100;

}  // namespace

std::string column_key(std::string_view title) {
  std::string text = to_lower(title);
  // A byte order mark stands inside a table that was joined from several files.
  for (const std::string_view unseen : {std::string_view("\xC2\xA0"), kByteOrderMark}) {
    for (std::size_t at = 0; (at = text.find(unseen, at)) != std::string::npos;)
      std::fill_n(&text[at], unseen.size(), ' ');
  }
  std::string key;
  for (const char c : text) {
    if (std::string_view(" \t-_()[]/#").find(c) == std::string_view::npos) {
      key += c;
    } else if (!key.empty() && key.back() != '_') {
      key += '_';
    }
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

Result<CsvReader> CsvReader::open(const std::string& path, const std::vector<std::string>& required) {
  CsvReader reader;
  if (const auto started = reader.start(path); !started) return failure_of(started);
  std::size_t fewest_missing = required.size();
  std::string nearest;
  while (reader.line_number_ < kMostTitleRows) {
    const auto more = reader.next_line();
    if (!more) return failure_of(more);
    if (!*more) break;
    const std::vector<std::string> missing = reader.take_as_header(required);
    if (missing.empty()) return reader;
    if (missing.size() >= fewest_missing) continue;
    fewest_missing = missing.size();
    nearest = fmt::format("; line {} lacks {}", reader.line_number_, join(missing, ", "));
  }
  return fail("it has no header row with {}{}", join(required, ", "), nearest);
}

/// Finds the encoding and the line ending.
Result<void> CsvReader::start(const std::string& path) {
  file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) return fail("{}", errno_text());
  // A pipe may give less than a line at a time.
  while (file_ && buffer_.size() <= kLongestRow && buffer_.find('\n') == std::string::npos) {
    if (const auto filled = refill(); !filled) return failure_of(filled);
  }
  if (buffer_.starts_with("PK\x03\x04") || buffer_.starts_with("\xD0\xCF\x11\xE0"))
    return fail("it is a workbook or an archive; save the table as CSV");
  if (is_wide_text(buffer_)) {
    // Only a spreadsheet saves that, and no spreadsheet holds more than fits in memory.
    auto text = (file_ ? read_rest(file_, 64 * kMebibyte) : "").and_then([&](const std::string& rest) {
      return decode_text(buffer_ + rest);
    });
    if (!text) return failure_of(text);
    buffer_ = std::move(*text);
    file_.close();
  }
  if (buffer_.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
  if (buffer_.find('\n') == std::string::npos) line_end_ = '\r';
  return {};
}

/// Returns what the line lacks to be the header, with the separator that suits it best.
std::vector<std::string> CsvReader::take_as_header(const std::vector<std::string>& required) {
  std::vector<std::string> fewest = required;
  for (const char separator : {',', ';', '\t', '|'}) {
    separator_ = separator;
    split_line();
    header_.clear();
    for (const std::string_view title : cells_) header_.push_back(column_key(title));
    cells_.clear();
    std::vector<std::string> missing = required;
    std::erase_if(missing, [&](const std::string& name) { return column(name).has_value(); });
    if (missing.size() < fewest.size()) fewest = std::move(missing);
    if (fewest.empty()) break;
  }
  return fewest;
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

/// For a line as programs write it. The grammar below takes three times as long, and a trace can have
/// gigabytes. False if a quote stands anywhere but around a whole cell.
bool CsvReader::split_plain_line() {
  cells_.clear();
  const char* at = line_.data();
  const char* const end = at + line_.size() - (line_.ends_with('\r') ? 1 : 0);
  for (;; ++at) {
    const char* const start = at;
    std::string_view cell;
    if (at != end && *at == '"') {
      at = static_cast<const char*>(std::memchr(at + 1, '"', static_cast<std::size_t>(end - at - 1)));
      if (at == nullptr) return false;
      cell = {start + 1, at++};
    } else {
      while (at != end && *at != separator_ && *at != '"') ++at;
      cell = {start, at};
    }
    const bool may_have_blanks = !cell.empty() && (cell.front() <= ' ' || cell.back() <= ' ');
    cells_.push_back(may_have_blanks ? trim(cell) : cell);
    if (at == end || *at != separator_) return at == end;
  }
}

/// False if the line ends inside quotes. A quote opens only a cell, so that 19" rack stays text.
bool CsvReader::split_line() {
  if (split_plain_line()) return true;
  namespace x3 = boost::spirit::x3;
  const auto blanks = *(x3::lit(' ') | (x3::lit('\t') - separator_));
  const auto keep = [this](auto& match) { unquoted_.back() += x3::_attr(match); };
  const auto quoted = '"' >> *((~x3::char_('"'))[keep] | ('"' >> x3::char_('"')[keep])) >> '"';
  const auto open = [this](auto& /*match*/) { unquoted_.emplace_back(); };
  const auto cell = blanks[open] >> (quoted | !x3::lit('"')) >> *(~x3::char_(separator_))[keep];
  unquoted_.clear();
  auto at = line_.cbegin();
  const bool closed = x3::parse(at, line_.cend(), cell % separator_) && at == line_.cend();
  cells_.clear();
  for (const std::string& text : unquoted_) cells_.push_back(trim(text));
  return closed;
}

/// A quoted cell may hold line breaks, and then its row takes in the next lines.
Result<void> CsvReader::split_row() {
  const std::size_t first_line = line_number_;
  while (!split_line()) {
    const std::string so_far = line_ + '\n';
    const auto more = next_line();
    if (!more) return failure_of(more);
    if (!*more || line_number_ - first_line > kMostLinesInARow)
      return fail("line {} opens a quote that is never closed", first_line);
    line_.insert(0, so_far);
  }
  return {};
}

Result<bool> CsvReader::next_row() {
  for (;;) {
    auto more = next_line();
    if (!more || !*more) return more;
    if (const auto done = split_row(); !done) return failure_of(done);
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
