#pragma once

#include <string>
#include <vector>

namespace wattlap {

/// Cells of plain text. Each format escapes them in its own way.
struct Table {
  enum class Align { left, right };

  struct Column {
    std::string title;
    Align align = Align::right;
  };

  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

/// Aligned columns for a terminal. No escape sequence in a cell gets through.
std::string to_text(const Table& table);

}  // namespace wattlap
