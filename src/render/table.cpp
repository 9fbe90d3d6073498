#include "render/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/escape.hpp"

namespace wattlap {
namespace {

/// One very long label must not pad every other row to its length.
constexpr std::size_t kWidestPadding = 60;

/// Each row as one line, or as two if it has notes.
std::vector<std::vector<std::string>> lines_of(const Table& table) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Table::Column& column : table.columns) lines[0].push_back(printable(column.title));
  for (const auto& row : table.rows) {
    lines.emplace_back();
    for (const Cell& cell : row) lines.back().push_back(printable(cell.text));
    if (std::all_of(row.begin(), row.end(), [](const Cell& cell) { return cell.note.empty(); })) continue;
    lines.emplace_back();
    for (const Cell& cell : row) lines.back().push_back(printable(cell.note));
  }
  return lines;
}

}  // namespace

Cell Cell::number(Figure value) {
  Cell cell(value ? fmt::format("{:.12g}", *value) : "");
  cell.is_number = true;
  return cell;
}

std::string to_text(const Table& table) {
  const auto lines = lines_of(table);
  std::vector<std::size_t> widths(table.columns.size());
  for (const auto& cells : lines) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      widths[column] = std::max(widths[column], std::min(count_characters(cells[column]), kWidestPadding));
    }
  }
  std::string text;
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::string padding(widths[column] - std::min(widths[column], count_characters(cells[column])),
                                ' ');
      line += table.columns[column].align == Table::Align::left ? cells[column] + padding
                                                                : padding + cells[column];
      line += "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string to_markdown(const Table& table) {
  std::string titles = "|";
  std::string rule = "|";
  for (const Table::Column& column : table.columns) {
    titles += fmt::format(" {} |", escape_markdown(column.title));
    rule += column.align == Table::Align::left ? ":---|" : "---:|";
  }
  std::string text = titles + '\n' + rule + '\n';
  for (const auto& row : table.rows) {
    text += '|';
    for (const Cell& cell : row) {
      text += fmt::format(cell.note.empty() ? fmt::runtime(" {} |") : fmt::runtime(" {} ({}) |"),
                          escape_markdown(cell.text), escape_markdown(cell.note));
    }
    text += '\n';
  }
  return text;
}

std::string to_html(const Table& table) {
  const auto class_of = [&](std::size_t column) {
    return table.columns[column].align == Table::Align::left ? "" : R"( class="n")";
  };
  std::string html = R"(<div class="scroll" tabindex="0"><table><thead><tr>)";
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    html += fmt::format(R"(<th scope="col"{}>{}</th>)", class_of(column),
                        escape_markup(table.columns[column].title));
  }
  html += "</tr></thead><tbody>\n";
  for (const auto& row : table.rows) {
    html += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      html += fmt::format("<td{}>{}{}</td>", class_of(column), escape_markup(cell.text),
                          cell.note.empty() ? "" : "<br><small>" + escape_markup(cell.note) + "</small>");
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string to_csv(const Table& table) {
  std::vector<std::string> cells;
  cells.reserve(table.columns.size());
  for (const Table::Column& column : table.columns) cells.push_back(escape_csv(column.title));
  std::string text = join(cells, ",") + '\n';
  for (const auto& row : table.rows) {
    cells.clear();
    for (const Cell& cell : row) cells.push_back(cell.is_number ? cell.text : escape_csv(cell.text));
    text += join(cells, ",") + '\n';
  }
  return text;
}

}  // namespace wattlap
