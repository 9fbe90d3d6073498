// The numbers that a benchmark prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace wattlap {

/// "1,342" is a count; "1,5" is not.
std::optional<double> caught_number(std::string text);

/// Where a pattern's group caught a number. The two views lie inside `line`.
struct Catch {
  std::string_view pattern;
  std::string_view line;
  std::string_view match;
  std::string_view group;
};

/// The whole number that the group is a part of: `(\d+) images` catches only the 167 of "1,281,167 images".
/// Fails, with what was printed, if that is no number, a rounded one such as "1.3M", or could be read in two
/// ways.
Result<double> whole_number(const Catch& caught);

}  // namespace wattlap
