#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "report/phase.hpp"

namespace re2 {
class RE2;
}

namespace wattlap {

/// A regular expression for lines of output, and what such a line means.
struct Pattern {
  enum class Kind { phase, work, times, latency, duration };

  Kind kind = Kind::phase;
  std::string name;  ///< The phase, or the kind of work.
  std::optional<std::string> window_name;
  std::string text;
  std::shared_ptr<const re2::RE2> regex;

  /// From "PHASE[:WINDOW]=REGEX" or "NAME=REGEX" for the first two kinds, else from the expression alone.
  static Result<Pattern> parse(Kind kind, std::string_view option);

  /// The parts of the line that it caught, if it matches: the whole match, and then each group that took
  /// part.
  std::optional<std::vector<std::string_view>> match(std::string_view line) const;

  /// The name of its last group, or nothing.
  std::string last_group_name() const;

  /// What the group of this name catches in a line, if that is anything.
  std::optional<std::string_view> named_group(std::string_view line, const std::string& group_name) const;

  /// The name of the window that this line opens: the one given, or else what a group called "name" catches.
  std::optional<std::string> window_name_in(std::string_view line) const;
};

}  // namespace wattlap
