#include "launch/round_writer.hpp"

#include "launch/provenance.hpp"
#include "report/warnings.hpp"
#include "round/round_report.hpp"

namespace wattlap {

RoundWriter::RoundWriter(const RunOptions& options, const Source& source, Scope scope, bool scope_may_grow,
                         RoundFiles files)
    : claims_(std::move(files.claims)),
      source_(source),
      interval_(options.interval),
      checkpoint_interval_(options.output.checkpoint_interval),
      publisher_(std::move(files.report)),
      samples_(std::move(files.samples)) {
  const ClockReadings clocks = read_clocks();
  header_ = report_header(options.recording, clocks);
  header_.command = options.command;
  header_.driver_version = driver_version(*source.backend().vendor, options.cards.source.sysfs_root);
  header_.samples_file = files.samples_name;
  context_ = {.scope = std::move(scope),
              .started = Instant(std::chrono::nanoseconds(clocks.monotonic_ns)),
              .throttle_threshold = options.recording.throttle_threshold};
  if (samples_)
    samples_->begin(scope_may_grow && !context_.scope.named ? Scope{.open_ended = true} : context_.scope,
                    context_.started);
}

void RoundWriter::write_placeholder(const RunOptions& options, const OutputFile& file) {
  Report report = report_header(options.recording, read_clocks());
  report.command = options.command;
  report.aborted = true;
  report.window_source = "command";
  // Unless the user has named it, the source is not known yet.
  const Backend* named = find_backend(options.cards.source.source);
  if (named != nullptr) report.source = named->name;
  summarise({},
            {.interval = options.interval.value_or(named != nullptr ? named->sample_interval : Duration{}),
             .throttle_threshold = options.recording.throttle_threshold,
             .checkpoint = true},
            report);
  if (named == nullptr && !options.interval) report.interval_sec.reset();
  // A failure here comes again, and is reported, when the round begins.
  const auto ignored = Publisher::write_first(file, report);
}

Report RoundWriter::report_of(const RoundTally& tally, const StatusTally& status,
                              const std::string& window_source, bool checkpoint) const {
  Report report = header_;
  report.window_source = window_source;
  RoundContext context = context_;
  context.checkpoint = checkpoint;
  context.interval = interval_.value_or(source_.backend().sample_interval);
  add_recorded(tally, status, source_, std::move(context), report);
  return report;
}

Result<void> RoundWriter::write_first(const Report& report) {
  next_checkpoint_ = Clock::now() + checkpoint_interval_;
  return publisher_.write_first(report);
}

void RoundWriter::write_checkpoint(const Report& report) {
  publisher_.write_checkpoint(report);
  next_checkpoint_ = Clock::now() + checkpoint_interval_;
}

void RoundWriter::finish_samples(Report& report) {
  if (const auto whole = samples_ ? samples_->finish(source_.generation()) : Result<void>(); !whole) {
    add_warning(report, Warn::samples_file_failed, {}, whole.error().message);
    report.samples_file.reset();
  }
}

RoundOutcome RoundWriter::write_final(Report report, const ExitStatus& exit) {
  const bool saved = publisher_.write_final(report);
  return {.report = std::move(report),
          .exit = exit,
          .saved_to = saved ? std::optional(publisher_.path()) : std::nullopt};
}

std::optional<std::string> RoundWriter::report_path() const {
  return publisher_.writes_a_file() ? std::optional(publisher_.path()) : std::nullopt;
}

}  // namespace wattlap
