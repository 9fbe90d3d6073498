// The tables that wattlap writes beside a report, and reads back: some numbers and one text in each row.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace wattlap {

struct NumberRow {
  std::vector<std::optional<double>> numbers;  ///< In the order asked for, each from -1e9 to 1e9.
  std::string_view text;
};

/// Streams the rows, less a last one that is torn. The error names the file and the line.
Result<void> read_number_table(const std::string& path, std::vector<std::string> number_columns,
                               const std::string& text_column,
                               const std::function<Result<void>(const NumberRow&)>& take);

}  // namespace wattlap
