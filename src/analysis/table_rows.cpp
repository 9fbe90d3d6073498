#include "analysis/table_rows.hpp"

#include <algorithm>
#include <array>

namespace wattlap {

Result<bool> TableRows::is_header(std::string_view title) const {
  const std::vector<std::string>& header = reader_.header();
  bool same = true;
  bool has_title = false;
  for (std::size_t index = 0; index < header.size(); ++index) {
    const std::string key = column_key(reader_.cell(index));
    same = same && key == header[index];
    has_title = has_title || key == title;
  }
  if (has_title && !same)
    return fail("line {} starts another table, with other columns", reader_.line_number());
  return same;
}

bool TableRows::is_remark() const {
  const std::string_view first = reader_.cell(0);
  for (std::size_t index = 1; index < reader_.header().size(); ++index) {
    if (!reader_.cell(index).empty()) return first.starts_with("# ");
  }
  return first.starts_with('#');
}

bool TableRows::is_total() {
  constexpr std::array<std::string_view, 5> kTotalTitles{"total", "grand_total", "sum", "average", "mean"};
  const std::string first = column_key(reader_.cell(0));
  if (!first_title_) first_title_ = first;
  return first != first_title_ && std::count(kTotalTitles.begin(), kTotalTitles.end(), first) > 0;
}

Result<void> TableRows::check_width() {
  const std::size_t width = std::max(reader_.cell_count(), reader_.header().size());
  lines_by_width_.try_emplace(width, reader_.line_number());
  if (reader_.separator() != ',' || lines_by_width_.size() == 1) return {};
  return fail("line {} has more cells than line {}; is a comma in a number unquoted?",
              lines_by_width_.rbegin()->second, lines_by_width_.begin()->second);
}

}  // namespace wattlap
