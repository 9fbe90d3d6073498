#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

/// What a column is looked up by: "Power W", "power-w" and "Power (W)" are all power_w.
std::string column_key(std::string_view title);

/// Streams a table as programs and spreadsheets save it: with commas, semicolons or tabs, quotes, any
/// line ending, a byte order mark, title rows and empty rows. No error repeats the path.
class CsvReader {
 public:
  /// The header is the first row that has all of `required`, in any case.
  static Result<CsvReader> open(const std::string& path, const std::vector<std::string>& required);

  std::optional<std::size_t> column(std::string_view name) const;

  /// The header's keys.
  const std::vector<std::string>& header() const { return header_; }
  char separator() const { return separator_; }

  /// Moves to the next row that is not empty. False at the end.
  Result<bool> next_row();

  /// Trimmed. Empty if the row is too short to have it.
  std::string_view cell(std::size_t column) const { return column < cells_.size() ? cells_[column] : ""; }

  std::size_t cell_count() const { return cells_.size(); }

  /// Nothing for an empty cell. With semicolons or tabs between cells, a decimal comma is taken too.
  Result<std::optional<double>> number(std::size_t column);

  /// False for a last line with no line break.
  bool line_ended() const { return line_ended_; }

  /// Whether this row is the last, and stops short, as when its writer was killed.
  bool row_is_torn() const { return !line_ended_ && cells_.size() < header_.size(); }

  std::size_t line_number() const { return line_number_; }

 private:
  Result<bool> next_line();
  Result<bool> refill();
  Result<void> start(const std::string& path);
  bool split_plain_line();
  bool split_line();
  Result<void> split_row();
  std::vector<std::string> take_as_header(const std::vector<std::string>& required);

  Descriptor file_;  ///< Closed once all of it is in the buffer.
  std::string buffer_;
  std::size_t position_ = 0;
  char line_end_ = '\n';

  std::string line_;
  std::vector<std::string> unquoted_;  ///< What the cells are views of, unless the line is plain.
  bool line_ended_ = true;
  std::size_t line_number_ = 0;
  char separator_ = ',';
  bool saw_point_ = false;
  bool saw_comma_ = false;
  std::vector<std::string> header_;
  std::vector<std::string_view> cells_;
};

}  // namespace wattlap
