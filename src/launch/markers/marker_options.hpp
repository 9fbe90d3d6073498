#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "launch/markers/patterns.hpp"
#include "round/work_ledger.hpp"

namespace wattlap {

/// After a kind of work: the client's second count of it, made in another way.
constexpr std::string_view kRecounted = "_recounted";

/// An amount of work that the user knows beforehand.
struct StatedWork {
  std::optional<std::string> window_name;  ///< All windows, if there is none.
  std::string kind;
  double amount = 0;
};

struct MarkerOptions {
  std::vector<Pattern> patterns;
  std::vector<StatedWork> stated_work;
  std::vector<std::string> logs;
  std::optional<std::string> work_file;
  Duration start_delay{};  ///< By which the marker for `measured` comes early.

  /// "KIND=REGEX", or "[WINDOW:]KIND=COUNT". It replaces an earlier one for its kind, such as a preset's, or
  /// the work would count twice.
  Result<void> add_work(std::string_view option);

  bool has(Pattern::Kind kind) const;
  bool has_marker_for(std::string_view phase) const;
  /// Whether a window may have to be trimmed to a duration that the benchmark reports.
  bool trims() const;
};

}  // namespace wattlap
