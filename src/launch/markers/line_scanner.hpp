#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace re2 {
class RE2;
}

namespace wattlap {

/// When a line was written.
struct Arrival {
  Instant earliest;
  Instant latest;        ///< When it was read.
  Instant piece_before;  ///< When the stream last gave anything before that.
};

/// A line of output as a terminal would show it: with no colour codes, and in Unicode's form NFC.
struct Line {
  std::string_view text;
  std::int64_t row = 0;  ///< On that terminal. A line that is drawn over another has the same.
  Arrival arrival;
};

/// Finds, in a stream that comes in pieces, the lines that may match any of some patterns. A line ends at a
/// newline, or where the cursor goes back. Its memory is bounded: a very long line is cut into several.
class LineScanner {
 public:
  using OnLine = std::function<void(const Line& line)>;

  LineScanner(const std::vector<std::string>& patterns, OnLine on_line);

  /// The bytes reached the stream at some time since `earliest`.
  void feed(std::string_view bytes, Instant earliest);

  /// Takes a last line that has no end.
  void flush();

 private:
  // These three tell whether any line was found.
  bool scan(std::string_view lines);
  bool scan_plain(std::string_view lines);
  bool scan_drawn(std::string_view lines);

  std::shared_ptr<const re2::RE2> any_;
  bool has_accents_ =
      false;  ///< A pattern is not ASCII, so a line's Unicode form decides whether it matches.
  OnLine on_line_;
  std::string pending_;
  std::int64_t row_ = 0;
  std::int64_t matched_row_ = -1;
  /// A bar that makes way for a log line is drawn again below it, and is still the same bar. So it keeps its
  /// row.
  bool bar_erased_ = false;
  Arrival arrival_{Clock::now(), Clock::now(), Clock::now()};
  bool seen_to_flush_ = false;  ///< A line that was found came in a small piece.
  bool block_was_cut_ = false;  ///< The last piece was a whole block, and ended in mid-line.
};

}  // namespace wattlap
