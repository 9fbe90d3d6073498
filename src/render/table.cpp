#include "render/table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wattlap {

std::string to_text(const Table& table) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Table::Column& column : table.columns) lines[0].push_back(column.title);
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());

  std::vector<std::size_t> widths(table.columns.size());
  for (auto& cells : lines) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      cells[column] = printable(cells[column]);
      widths[column] = std::max(widths[column], count_characters(cells[column]));
    }
  }

  std::string text;
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::string padding(widths[column] - count_characters(cells[column]), ' ');
      line += table.columns[column].align == Table::Align::left ? cells[column] + padding
                                                                : padding + cells[column];
      line += "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace wattlap
