#pragma once

#include <string>
#include <vector>

#include "render/document.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Without its pictures. `path` names a round that has no label.
Document round_document(const Report& report, const std::string& path);

/// A row for each card, with its figures in full, for programs.
Table cards_data_table(const Report& report);

/// A row for each card.
Table cards_table(const Report& report);

/// A row for each window, if there are several.
Table windows_table(const Report& report);

/// The round's totals, and its figures for each kind of work, a line each.
std::vector<std::string> totals_lines(const Report& report);

}  // namespace wattlap
