#include "launch/round_runner.hpp"

#include "base/file.hpp"
#include "base/log.hpp"
#include "launch/attachment.hpp"
#include "launch/command.hpp"
#include "launch/mark_server.hpp"
#include "launch/provenance.hpp"
#include "launch/publisher.hpp"
#include "launch/startup.hpp"
#include "report/warnings.hpp"
#include "round/recording.hpp"
#include "round/samples_file.hpp"
#include "round/status_watch.hpp"
#include "round/summary.hpp"

namespace wattlap {
namespace {

constexpr int kRefused = 125;

/// What a round writes to and listens on, all opened before any card is read.
struct Channels {
  OutputFile report;
  std::unique_ptr<SamplesFile> samples;
  std::optional<std::string> samples_name;  ///< As the report refers to it.
  MarkServer marks;
};

Result<Channels> open_channels(const RunOptions& options) {
  auto report = OutputFile::prepare(expand_path(options.output));
  if (!report) return failure_of(report);
  std::unique_ptr<SamplesFile> samples;
  std::optional<std::string> samples_name;
  if (options.samples) {
    const std::string path = expand_path(*options.samples);
    if (same_file(path, report->path())) return fail("--samples and --output both name '{}'", path);
    auto prepared = SamplesFile::prepare(path);
    if (!prepared) return failure_of(prepared);
    samples = std::move(*prepared);
    if (samples->is_file())
      samples_name = path_relative_to_file(path, report->replaceable() ? report->path() : "report");
  }
  auto marks = MarkServer::open();
  if (!marks)
    return fail("no socket for marks: {}; set TMPDIR to a folder that can be written", marks.error().message);
  return Channels{std::move(*report), std::move(samples), std::move(samples_name), std::move(*marks)};
}

/// One round, from the moment its cards are known.
class Round {
 public:
  Round(const RunOptions& options, const SignalInbox& signals, Source& source, Scope scope, Channels channels)
      : options_(options),
        signals_(signals),
        source_(source),
        publisher_(std::move(channels.report)),
        samples_(std::move(channels.samples)),
        marks_(std::move(channels.marks)) {
    const ClockReadings clocks = read_clocks();
    header_ = report_header(options, clocks);
    header_.source = source.name();
    header_.samples_file = channels.samples_name;
    context_ = {.scope = std::move(scope),
                .started = Instant(std::chrono::nanoseconds(clocks.monotonic_ns)),
                .interval = options.interval.value_or(source.default_interval()),
                .throttle_threshold = options.throttle_threshold};
    if (samples_) samples_->begin(context_.scope, context_.started);
  }

  const Scope& scope() const { return context_.scope; }
  std::string socket_variable() const { return fmt::format("{}={}", kSocketVariable, marks_.socket_path()); }

  Result<void> begin(Startup startup) {
    if (auto written = publisher_.write_first(checkpoint_of({})); !written) return written;
    status_.emplace(source_, std::move(startup.status));
    std::vector<Observer*> observers{&*status_};
    if (samples_) observers.push_back(samples_.get());
    recording_.emplace(source_,
                       RecordingSettings{.interval = context_.interval,
                                         .query_timeout = options_.source.query_timeout,
                                         .starts_in_boot = options_.require_marks,
                                         .source_hung = startup.timed_out},
                       std::move(startup.edge), std::move(observers));
    return {};
  }

  RoundOutcome follow(Subject& subject) {
    const Ending ending = wait_for_end(subject);
    const Recording::Wait closing = recording_->end();
    status_->begin_last_read();
    const bool interrupted = !wait_for_counters(closing);
    status_->finish(interrupted ? Instant{} : closing.deadline);
    context_.cut_short = ending.signal || (ending.status && ending.status->code != 0);
    Report report = report_of(recording_->finish(), false);
    report.aborted = ending.signal.has_value();
    if (ending.signal) {
      add_warning(
          report, "aborted", {},
          fmt::format("{} came during the round, so the figures may cover only a part of the benchmark",
                      signal_name(*ending.signal)));
    }
    if (ending.status) report.exit_code = ending.status->code;
    const ExitStatus own_exit = ending.signal ? ExitStatus::from_signal(*ending.signal) : ExitStatus{};
    RoundOutcome outcome = publish(std::move(report), ending.status.value_or(own_exit));
    subject.clean_up();
    return outcome;
  }

  /// Writes the report of a round whose command never ran, so that an earlier one cannot pass for it.
  RoundOutcome abandon(const std::string& reason, const ExitStatus& exit) {
    recording_.reset();
    status_.reset();
    Report report = report_of({}, false);
    report.warnings = {{"not_started", std::nullopt, reason}};
    report.aborted = exit.signal.has_value();
    report.exit_code = exit.code;
    RoundOutcome outcome = publish(std::move(report), exit);
    outcome.not_begun = reason;
    return outcome;
  }

 private:
  Ending wait_for_end(Subject& subject) {
    Instant next_checkpoint = Clock::now() + options_.checkpoint_interval;
    for (;;) {
      std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {recording_->progress().fd(), POLLIN, 0}};
      const Instant wake = std::min({next_checkpoint, marks_.watch(watched), subject.watch(watched)});
      poll(watched.data(), watched.size(), poll_timeout_ms(wake));
      recording_->progress().clear();

      while (const auto signal = signals_.next()) {
        subject.on_signal(*signal);
        // SIGKILL often follows.
        if (signal->ends_round) next_checkpoint = Clock::now();
      }
      marks_.serve(*recording_);
      if (Clock::now() >= next_checkpoint) {
        publisher_.write_checkpoint(checkpoint_of(recording_->checkpoint()));
        next_checkpoint = Clock::now() + options_.checkpoint_interval;
      }
      if (const auto ending = subject.ending()) return *ending;
    }
  }

  /// False at a further signal to stop, which means that the user will not wait.
  bool wait_for_counters(const Recording::Wait& wait) {
    while (!recording_->wait_is_over(wait)) {
      std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {recording_->progress().fd(), POLLIN, 0}};
      poll(watched.data(), watched.size(), poll_timeout_ms(wait.deadline));
      recording_->progress().clear();
      while (const auto signal = signals_.next()) {
        if (signal->ends_round) return false;
      }
    }
    return true;
  }

  Report report_of(const RoundTally& tally, bool checkpoint) {
    Report report = header_;
    report.window_source =
        options_.require_marks || (recording_ && recording_->marked()) ? "marks" : "command";
    context_.work = marks_.work();
    context_.checkpoint = checkpoint;
    summarise(tally, context_, report);
    if (status_) status_->add_to(report);
    if (marks_.heard_other_ranks() && recording_ && !recording_->marked()) {
      add_warning(report, "marks_ignored", {},
                  "marks came only from local ranks other than 0, so no phase was entered");
    }
    if (marks_.last_refusal())
      add_warning(report, "mark_refused", {}, "a mark was refused: " + *marks_.last_refusal());
    return report;
  }

  Report checkpoint_of(const RoundTally& tally) {
    Report report = report_of(tally, true);
    report.aborted = true;
    return report;
  }

  RoundOutcome publish(Report report, const ExitStatus& exit) {
    if (const auto whole = samples_ ? samples_->finish() : Result<void>(); !whole) {
      add_warning(report, "samples_file_failed", {}, whole.error().message);
      report.samples_file.reset();
    }
    const bool saved = publisher_.write_final(report);
    return {.report = std::move(report),
            .exit = exit,
            .saved_to = saved ? std::optional(publisher_.path()) : std::nullopt};
  }

  const RunOptions& options_;
  const SignalInbox& signals_;
  Source& source_;
  Publisher publisher_;
  std::unique_ptr<SamplesFile> samples_;
  MarkServer marks_;
  Report header_;
  RoundContext context_;
  std::optional<StatusWatch> status_;
  std::optional<Recording> recording_;
};

void write_placeholder(const RunOptions& options, const OutputFile& file) {
  const auto source = make_source(options.source.source, options.source);
  Report report = report_header(options, read_clocks());
  report.source = source->name();
  report.aborted = true;
  report.window_source = "command";
  summarise({},
            {.interval = options.interval.value_or(source->default_interval()),
             .throttle_threshold = options.throttle_threshold,
             .checkpoint = true},
            report);
  // A failure here comes again, and is reported, when the round begins.
  const auto ignored = Publisher::write_first(file, report);
}

/// The masks that matter are those of the process that does the work.
Result<Scope> choose_scope(const RunOptions& options, const Inventory& inventory) {
  const auto watched = options.pid ? environment_of(*options.pid) : std::nullopt;
  auto scope = choose_cards(inventory, options.gpus, watched ? *watched : own_environment());
  if (scope)
    scope->notices.insert(scope->notices.begin(), inventory.notices.begin(), inventory.notices.end());
  return scope;
}

}  // namespace

Result<RoundOutcome> run_round(const RunOptions& options, const SignalInbox& signals) {
  auto attachment = Attachment::to(options.pid);
  if (!attachment) return failure_of(attachment);
  auto channels = open_channels(options);
  if (!channels) return failure_of(channels);

  // Finding the cards can take long enough to be killed in. Only a card's name can still get the round
  // refused.
  if (!options.gpus || options.gpus->all) write_placeholder(options, channels->report);
  auto [source, startup, interrupted_by] =
      start_source(options.source,
                   {.edge = !options.require_marks, .trial_sample = options.strict, .status = true}, signals);
  auto scope = choose_scope(options, startup.inventory);
  if (!scope) return failure_of(scope);

  Round round(options, signals, *source, std::move(*scope), std::move(*channels));
  if (interrupted_by) {
    return round.abandon(signal_name(*interrupted_by) + " came before the round began",
                         ExitStatus::from_signal(*interrupted_by));
  }
  if (const auto reason = options.strict ? why_no_card_is_readable(startup, round.scope()) : std::nullopt) {
    return round.abandon("--strict: no card can be read: " + *reason, {.code = kRefused});
  }

  if (options.command.empty()) {
    log::note("recording; to send marks, set " + round.socket_variable());
    if (const auto begun = round.begin(std::move(startup)); !begun) return failure_of(begun);
    if (options.duration) attachment->limit_to(*options.duration);
    return round.follow(*attachment);
  }
  Command command;
  if (const auto begun = round.begin(std::move(startup)); !begun) return failure_of(begun);
  if (const auto started = command.start(options.command, {round.socket_variable()}, signals); !started) {
    return round.abandon(started.error().message, *command.ending()->status);
  }
  return round.follow(command);
}

}  // namespace wattlap
