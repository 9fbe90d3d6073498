#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ticker.hpp"
#include "launch/markers/log_follower.hpp"
#include "launch/markers/patterns.hpp"
#include "launch/markers/relay.hpp"
#include "launch/markers/result_file.hpp"
#include "report/report.hpp"
#include "round/recording.hpp"

namespace wattlap {

struct MarkerOptions {
  std::vector<Pattern> patterns;
  std::vector<std::string> logs;
  std::optional<std::string> work_file;
  Duration start_delay{};  ///< By which the marker for `measured` comes early.

  bool has_marker_for(std::string_view phase) const;
  bool has_markers() const;
  /// Whether a window may have to be trimmed to a duration that the benchmark reports.
  bool trims() const;
};

/// Follows an unmodified benchmark through what it prints, logs and saves: its phases, work and latencies.
class OutputWatch {
 public:
  /// Make it before the command starts. Without a recording it only counts.
  OutputWatch(const MarkerOptions& options, Recording* recording, bool has_command);
  ~OutputWatch();

  std::vector<std::string> added_variables() const;
  /// Between fork and exec.
  void connect_child() const;
  void start();

  /// The command has ended. True once all that it wrote has been seen; until then, poll `watched`.
  bool drain(std::vector<pollfd>& watched);

  /// Reads the logs a last time, and the result file. After this it moves no phase.
  void finish();

  /// It has durations only if no marker opened a window that they could be set against.
  ClientResults results() const;
  bool moved_phase() const;
  void add_warnings(Report& report) const;

 private:
  struct Findings;

  const MarkerOptions& options_;
  std::shared_ptr<Findings> findings_;
  std::vector<std::unique_ptr<Relay>> relays_;
  std::optional<LogFollower> logs_;
  std::optional<ResultFile> result_file_;
  std::optional<Ticker> ticker_;
};

}  // namespace wattlap
