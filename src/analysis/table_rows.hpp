#pragma once

#include <map>
#include <optional>

#include "base/csv_reader.hpp"

namespace wattlap {

/// Tells the data rows of a hand-edited table from its other lines, such as remarks and totals. Each call is
/// about the reader's present row.
class TableRows {
 public:
  explicit TableRows(const CsvReader& reader) : reader_(reader) {}

  /// Tables that were joined end to end repeat their header. Fails at another header that has `title`.
  Result<bool> is_header(std::string_view title) const;

  /// A comment, or a line of text under the table.
  bool is_remark() const;

  /// Ask for each row of data in turn, since "sum" may also be the name of the table's workload.
  bool is_total();

  /// An unquoted 10,000 pushes the later cells along, and the reader lets that pass if the last was empty.
  Result<void> check_width();

 private:
  const CsvReader& reader_;
  std::optional<std::string> first_title_;
  std::map<std::size_t, std::size_t> lines_by_width_;
};

}  // namespace wattlap
