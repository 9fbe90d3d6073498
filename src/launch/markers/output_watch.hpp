#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/worker.hpp"
#include "launch/markers/line_reader.hpp"
#include "launch/markers/relay.hpp"

namespace wattlap {

/// Follows an unmodified benchmark through what it prints, logs and saves.
class OutputWatch {
 public:
  /// Make it before the command starts. Without a recording it only counts.
  OutputWatch(const MarkerOptions& options, Recording* recording, Relays relays);
  ~OutputWatch();

  std::vector<std::string> added_variables() const;
  /// Between fork and exec.
  void connect_child() const;
  void start();

  /// Takes in the counts that have been written so far, so that a mark does not overtake them.
  void catch_up();

  /// The command has ended. True once all that it wrote has reached this stage; until then, poll `watched`.
  bool drain(Relay::Stage stage, std::vector<pollfd>& watched);

  /// Reads the logs a last time, and the result file. After this it moves no phase.
  void finish(bool ended_well);

  LineReader& lines() const { return *lines_; }

 private:
  const MarkerOptions& options_;
  std::shared_ptr<LineReader> lines_;
  Relays relays_;
  std::optional<LogFollower> logs_;
  std::atomic<Instant> logs_read_from_;
  PollFlag logs_read_;
  std::optional<ResultFile> result_file_;
  std::optional<Worker> ticker_;
};

}  // namespace wattlap
