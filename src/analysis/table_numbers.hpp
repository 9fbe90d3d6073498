#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "report/report.hpp"

namespace wattlap {

/// "point" or "comma", as the character.
Result<char> parse_decimal_mark(std::string_view text);

struct NumberCell {
  std::size_t line = 0;
  std::string column;
  std::string text;
  std::string_view unit;  ///< May follow the number.

  /// "line 3: time_s is '4x'"
  std::string quoted() const;
};

/// Reads all of a table's numbers at once, since only the others can tell whether "1,400" is 1.4 or 1400.
/// Where they do not, it fails. An empty cell, "N/A" and the like give nothing.
Result<std::vector<Figure>> read_table_numbers(const std::vector<NumberCell>& cells, char separator,
                                               std::optional<char> decimal_mark);

}  // namespace wattlap
