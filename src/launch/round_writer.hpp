#pragma once

#include <memory>

#include "launch/publisher.hpp"
#include "launch/round_files.hpp"
#include "launch/round_runner.hpp"
#include "round/recording.hpp"
#include "round/samples_file.hpp"
#include "round/summary.hpp"

namespace wattlap {

/// Makes a wrapped round's reports, and writes them and its samples.
class RoundWriter {
 public:
  /// With `scope_may_grow`, tasks that join later bring cards of their own.
  RoundWriter(const RunOptions& options, const Source& source, Scope scope, bool scope_may_grow,
              RoundFiles files);

  /// For the time in which the cards are being found.
  static void write_placeholder(const RunOptions& options, const OutputFile& file);

  /// What the sums do not tell, as it becomes known.
  RoundContext& context() { return context_; }
  /// Null if no samples file is wanted.
  Observer* samples() const { return samples_.get(); }

  Report report_of(const RoundTally& tally, const StatusTally& status, const std::string& window_source,
                   bool checkpoint) const;

  Result<void> write_first(const Report& report);
  Instant next_checkpoint() const { return next_checkpoint_; }
  void write_checkpoint(const Report& report);
  void finish_samples(Report& report);
  RoundOutcome write_final(Report report, const ExitStatus& exit);

  /// Empty if the report goes to a stream.
  std::optional<std::string> report_path() const;

 private:
  std::vector<OutputClaim> claims_;
  const Source& source_;
  std::optional<Duration> interval_;
  Duration checkpoint_interval_;
  Instant next_checkpoint_;
  Publisher publisher_;
  std::unique_ptr<SamplesFile> samples_;
  Report header_;
  RoundContext context_;
};

}  // namespace wattlap
