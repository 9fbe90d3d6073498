#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/recommendation.hpp"

namespace wattlap {

struct TableOptions {
  /// A row is kept if each of these columns, named by its key, holds one of its values.
  std::map<std::string, std::set<std::string>> where;
  std::set<std::string> axes;  ///< The keys of the columns that are params, beside those whose names say so.
  std::optional<char> decimal_mark;
};

/// The rows of all the tables are one sweep. Errors name the file, and the line if there is one.
Result<Recommendation> recommend_from_tables(const std::vector<std::string>& paths, const TableOptions& table,
                                             const RecommendOptions& options);

}  // namespace wattlap
