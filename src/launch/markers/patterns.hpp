#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/result.hpp"
#include "report/phase.hpp"

namespace re2 {
class RE2;
}

namespace wattlap {

/// A regular expression for lines of output, and what such a line means.
struct Pattern {
  enum class Kind { phase, work, latency, duration };

  Kind kind = Kind::phase;
  std::string name;  ///< The phase, or the kind of work.
  std::optional<std::string> window_name;
  std::string text;
  std::shared_ptr<const re2::RE2> regex;

  /// From "PHASE[:WINDOW]=REGEX" or "NAME=REGEX" for the first two kinds, else from the expression alone.
  static Result<Pattern> parse(Kind kind, std::string_view option);

  /// What its groups caught, if the line matches.
  std::optional<std::vector<std::string>> match(std::string_view line) const;

  /// The name of the window that this line opens: the one given, or else what a group called "name" catches.
  std::optional<std::string> window_name_in(std::string_view line) const;
};

/// "1,342" is a count; "1,5" is not.
std::optional<double> caught_number(std::string text);

/// When a line was written.
struct Arrival {
  Instant earliest;
  Instant latest;        ///< When it was read.
  Instant piece_before;  ///< When the stream last gave anything before that.
};

/// Finds, in a stream that comes in pieces, the lines that may match any of some patterns. A line ends
/// at a newline or a carriage return. Its memory is bounded: a very long line is cut into several.
class LineScanner {
 public:
  using OnLine = std::function<void(std::string_view line, const Arrival& arrival)>;

  LineScanner(const std::vector<Pattern>& patterns, OnLine on_line);

  /// The bytes reached the stream at some time since `earliest`.
  void feed(std::string_view bytes, Instant earliest);

  /// Takes a last line that has no end.
  void flush();

 private:
  /// Whether any line was found.
  bool scan(std::string_view lines) const;

  std::shared_ptr<const re2::RE2> any_;
  OnLine on_line_;
  std::string pending_;
  Arrival arrival_{Clock::now(), Clock::now(), Clock::now()};
  bool seen_to_flush_ = false;  ///< A line that was found came in a small piece.
  bool block_was_cut_ = false;  ///< The last piece was a whole block, and ended in mid-line.
};

}  // namespace wattlap
