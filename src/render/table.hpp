#pragma once

#include <string>
#include <vector>

#include "report/report.hpp"

namespace wattlap {

/// Plain text, which each format escapes in its own way.
struct Cell {
  Cell(std::string cell_text, std::string cell_note = "")
      : text(std::move(cell_text)), note(std::move(cell_note)) {}
  Cell(const char* cell_text) : text(cell_text) {}

  /// In full, for programs. Empty when unread.
  static Cell number(Figure value);

  std::string text;
  std::string note;  ///< Goes under the text.
  bool is_number = false;
};

struct Table {
  enum class Align { left, right };

  struct Column {
    std::string title;
    Align align = Align::right;
  };

  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

/// Aligned columns for a terminal.
std::string to_text(const Table& table);
std::string to_markdown(const Table& table);
std::string to_html(const Table& table);
std::string to_csv(const Table& table);

}  // namespace wattlap
