#pragma once

#include <map>
#include <string>

#include "base/result.hpp"
#include "launch/markers/line_scanner.hpp"

namespace wattlap {

/// A progress bar draws its running total again and again on one row, and its user sees only the last. This
/// keeps what one stream's rows show, so that each total counts once.
class RedrawnCounts {
 public:
  /// How much `count` adds to what its row showed of this kind of work. Fails if it is no running total: it
  /// may then be each step's own count, or another bar's.
  Result<double> added_by(const Line& line, const std::string& kind, double count);

 private:
  struct Shown {
    std::size_t text_hash = 0;
    double count = 0;
    bool has_risen = false;
  };

  std::map<std::pair<std::int64_t, std::string>, Shown> shown_;
};

}  // namespace wattlap
