#pragma once

#include <string>
#include <utility>
#include <vector>

#include "render/table.hpp"

namespace wattlap {

/// A result as people read it, in plain text save for the pictures. Each format lays it out in its own way.
struct Document {
  std::string title;
  std::vector<std::string> verdict;
  std::vector<Cell> highlights;       ///< A figure, and under it what it is. Only on a page.
  std::vector<std::string> pictures;  ///< HTML, and so only on a page.
  std::string table_title;
  Table table;
  std::vector<std::string> table_notes;
  std::string second_table_title;
  Table second_table;
  std::vector<std::string> warnings;
  std::vector<std::pair<std::string, std::string>> details;
};

std::string to_text(const Document& document);
std::string to_markdown(const Document& document);

/// One page that needs no network and no script, since CI artifact viewers block both.
std::string to_html(const Document& document);

}  // namespace wattlap
