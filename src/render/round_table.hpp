#pragma once

#include <string>
#include <vector>

#include "render/table.hpp"
#include "report/report.hpp"

namespace wattlap {

/// A row for each card.
Table cards_table(const Report& report);

/// The round's totals, and its figures for each kind of work, a line each.
std::vector<std::string> totals_lines(const Report& report);

}  // namespace wattlap
