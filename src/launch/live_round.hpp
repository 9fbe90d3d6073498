#pragma once

#include <memory>
#include <optional>
#include <string>

#include "launch/command.hpp"
#include "launch/mark_server.hpp"
#include "launch/markers/output_watch.hpp"
#include "launch/pause_watch.hpp"
#include "launch/publisher.hpp"
#include "launch/round_runner.hpp"
#include "launch/startup.hpp"
#include "launch/task_group.hpp"
#include "round/samples_file.hpp"
#include "round/status_watch.hpp"
#include "round/summary.hpp"

namespace wattlap {

/// What a round writes to and listens on, all opened before any card is read.
struct Channels {
  OutputFile report;
  std::unique_ptr<SamplesFile> samples;
  std::optional<std::string> samples_name;  ///< As the report refers to it.
  MarkServer marks;
  std::optional<TaskGroup> tasks;  ///< Under a launcher, the node's other tasks.

  static Result<Channels> open(const RunOptions& options);
};

/// One round, from the moment its cards are known.
class LiveRound {
 public:
  LiveRound(const RunOptions& options, const SignalInbox& signals, Source& source, Scope scope,
            Channels channels, RoundParts parts);

  std::string socket_variable() const;

  Result<void> begin(Startup startup);
  Result<void> start(Command& command);
  RoundOutcome follow(Subject& subject);

  /// Writes the report of a round whose command never ran, so that an earlier one cannot pass for it.
  RoundOutcome abandon(const std::string& reason, const ExitStatus& exit);

 private:
  Ending wait_for_end(Subject& subject);
  bool serve_until(Instant wake, std::vector<pollfd>& watched, Subject& subject);
  bool wait_for_counters(const Recording::Wait& wait);
  void look_for_pauses(const Subject& subject);
  void pass_output_on(const Report& report);
  Report report_of(const RoundTally& tally, bool checkpoint);
  Report checkpoint_of(const RoundTally& tally);
  void finish_samples(Report& report);
  void complete_parts(Report& report);
  RoundOutcome publish(Report report, const ExitStatus& exit);

  const RunOptions& options_;
  const SignalInbox& signals_;
  Source& source_;
  RoundParts parts_;
  std::vector<Outfit> outfits_;
  Publisher publisher_;
  std::unique_ptr<SamplesFile> samples_;
  MarkServer marks_;
  std::optional<TaskGroup> tasks_;
  Inventory inventory_;
  Report header_;
  RoundContext context_;
  Instant next_checkpoint_;
  PauseWatch pauses_;
  bool child_changed_ = false;
  bool told_to_stop_after_end_ = false;
  std::optional<StatusWatch> status_;
  std::optional<Recording> recording_;
  std::optional<OutputWatch> output_;
};

}  // namespace wattlap
