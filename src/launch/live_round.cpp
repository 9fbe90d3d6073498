#include "launch/live_round.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "launch/provenance.hpp"
#include "report/warnings.hpp"

namespace wattlap {

namespace {

bool falls_in_a_window(const std::vector<Instant>& moments, const RoundTally& tally) {
  for (const Instant moment : moments) {
    for (const WindowTally& window : tally.windows) {
      if (moment >= window.start && moment <= window.start + from_seconds(window.time_sec)) return true;
    }
    // Those past the list have no times.
    if (tally.windows_total > std::ssize(tally.windows) && moment > tally.windows.back().start) return true;
  }
  return false;
}

}  // namespace

Result<Channels> Channels::open(const RunOptions& options) {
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

LiveRound::LiveRound(const RunOptions& options, const SignalInbox& signals, Source& source, Scope scope,
                     Channels channels, RoundParts parts)
    : options_(options),
      signals_(signals),
      source_(source),
      parts_(std::move(parts)),
      publisher_(std::move(channels.report)),
      samples_(std::move(channels.samples)),
      marks_(std::move(channels.marks)),
      tasks_(std::move(channels.tasks)) {
  const ClockReadings clocks = read_clocks();
  header_ = report_header(options, clocks);
  header_.source = source.name();
  header_.samples_file = channels.samples_name;
  context_ = {.scope = std::move(scope),
              .started = Instant(std::chrono::nanoseconds(clocks.monotonic_ns)),
              .interval = options.interval.value_or(source.default_interval()),
              .throttle_threshold = options.throttle_threshold};
  // Tasks that join later bring cards of their own.
  if (samples_)
    samples_->begin(tasks_ && !context_.scope.named ? Scope{.open_ended = true} : context_.scope,
                    context_.started);
}

std::string LiveRound::socket_variable() const {
  return fmt::format("{}={}", kSocketVariable, marks_.socket_path());
}

Result<void> LiveRound::begin(Startup startup) {
  inventory_ = std::move(startup.inventory);
  for (RoundPart* part : parts_) outfits_.push_back(part->equip(inventory_));
  if (auto written = publisher_.write_first(checkpoint_of({})); !written) return written;
  status_.emplace(source_, std::move(startup.status));
  std::vector<Observer*> observers;
  if (samples_) observers.push_back(samples_.get());
  for (const Outfit& outfit : outfits_) {
    if (outfit.observer) observers.push_back(outfit.observer);
  }
  recording_.emplace(source_,
                     RecordingSettings{.interval = context_.interval,
                                       .query_timeout = options_.source.query_timeout,
                                       .starts_in_boot = options_.starts_in_boot(),
                                       .trims = options_.markers.trims(),
                                       .source_hung = startup.timed_out},
                     std::move(startup.edge), std::move(observers), *status_);
  output_.emplace(options_.markers, &*recording_, !options_.command.empty());
  if (options_.command.empty()) output_->start();
  for (RoundPart* part : parts_) part->begin();
  return {};
}

Result<void> LiveRound::start(Command& command) {
  std::vector<std::string> variables = output_->added_variables();
  variables.push_back(socket_variable());
  variables.insert(variables.end(), options_.variables.begin(), options_.variables.end());
  std::vector<std::string> words = options_.command;
  for (const Outfit& outfit : outfits_) {
    variables.insert(variables.end(), outfit.variables.begin(), outfit.variables.end());
    words.insert(words.begin(), outfit.launcher.begin(), outfit.launcher.end());
  }
  auto started = command.start(words, variables, signals_, [&] { output_->connect_child(); });
  if (!started) return started;
  output_->start();
  for (RoundPart* part : parts_) part->started(command.pid());
  return {};
}

RoundOutcome LiveRound::follow(Subject& subject) {
  const Ending own = wait_for_end(subject);
  const Ending ending = tasks_ ? tasks_->overall(own) : own;
  const std::size_t missing_tasks = tasks_ ? tasks_->unaccounted_for() : 0;
  output_->finish();
  const Recording::Wait closing = recording_->end();
  status_->begin_last_read();
  const bool interrupted = !wait_for_counters(closing);
  status_->finish(interrupted ? Instant{} : closing.deadline);
  context_.cut_short = ending.signal || (ending.status && ending.status->code != 0);
  const RoundTally& tally = recording_->finish();
  header_.clocks_at_end = clocks_report(read_clocks());
  for (RoundPart* part : parts_) part->end();
  Report report = report_of(tally, false);
  report.aborted = ending.signal || missing_tasks > 0;
  if (ending.signal) {
    add_warning(report, "aborted", {},
                fmt::format("{} came during the round, so the figures may cover only a part of the benchmark",
                            signal_name(*ending.signal)));
  }
  if (falls_in_a_window(suspensions_, tally)) {
    add_warning(report, "suspended", {},
                "the command was stopped inside a window, so its time and energy include the pause");
  }
  if (missing_tasks > 0) {
    add_warning(report, "tasks_missing", {},
                fmt::format("{} of this node never joined the round, or outlasted it",
                            counted(missing_tasks, "task")));
  }
  if (ending.status) report.exit_code = ending.status->code;
  const ExitStatus own_exit = own.signal ? ExitStatus::from_signal(*own.signal) : ExitStatus{};
  finish_samples(report);
  complete_parts(report);
  RoundOutcome outcome = publish(std::move(report), own.status.value_or(own_exit));
  subject.clean_up();
  return outcome;
}

RoundOutcome LiveRound::abandon(const std::string& reason, const ExitStatus& exit) {
  output_.reset();
  recording_.reset();
  status_.reset();
  for (RoundPart* part : parts_) part->end();
  Report report = report_of({}, false);
  std::erase_if(report.warnings, [](const Warning& warning) { return warning.code != "restore_failed"; });
  add_warning(report, "not_started", {}, reason);
  report.aborted = exit.signal.has_value();
  report.exit_code = exit.code;
  finish_samples(report);
  RoundOutcome outcome = publish(std::move(report), exit);
  outcome.not_begun = reason;
  return outcome;
}

Ending LiveRound::wait_for_end(Subject& subject) {
  next_checkpoint_ = Clock::now() + options_.checkpoint_interval;
  std::optional<Ending> ending;
  while (!ending) {
    std::vector<pollfd> watched;
    serve_until(subject.watch(watched), watched, subject);
    const Duration suspended = subject.time_suspended();
    ending = subject.ending();
    if (const Duration pause = subject.time_suspended() - suspended; pause > Duration::zero())
      suspensions_.push_back(Clock::now() - pause / 2);
  }
  // Its last output may still be on its way, and the node's other tasks at work.
  for (const Instant ended = Clock::now();;) {
    std::vector<pollfd> watched;
    const bool drained = output_->drain(watched);
    const auto others_until = tasks_ ? tasks_->wait_after(*ending, ended) : std::nullopt;
    if (drained && !others_until) break;
    if (serve_until(others_until.value_or(Instant::max()), watched, subject)) break;
  }
  return *ending;
}

/// Waits once, and deals with whatever has come. True if that was a signal to stop.
bool LiveRound::serve_until(Instant wake, std::vector<pollfd>& watched, Subject& subject) {
  watched.push_back({signals_.fd(), POLLIN, 0});
  watched.push_back({recording_->progress().fd(), POLLIN, 0});
  if (tasks_) tasks_->watch(watched);
  wake = std::min({wake, next_checkpoint_, marks_.watch(watched)});
  poll(watched.data(), watched.size(), poll_timeout_ms(wake));
  recording_->progress().clear();

  bool told_to_stop = false;
  // Passing a signal on takes a moment, so a steady stream of them must not keep us here.
  constexpr int kMostSignalsAtOnce = 4;
  for (int taken = 0; taken < kMostSignalsAtOnce; ++taken) {
    const auto signal = signals_.next();
    if (!signal) break;
    subject.on_signal(*signal);
    told_to_stop = told_to_stop || signal->ends_round;
  }
  marks_.serve(*recording_);
  if (tasks_) tasks_->serve(marks_.socket_path());
  // SIGKILL often follows a signal to stop.
  if (told_to_stop || Clock::now() >= next_checkpoint_) {
    publisher_.write_checkpoint(checkpoint_of(recording_->checkpoint()));
    next_checkpoint_ = Clock::now() + options_.checkpoint_interval;
  }
  return told_to_stop;
}

/// False at a further signal to stop, which means that the user will not wait.
bool LiveRound::wait_for_counters(const Recording::Wait& wait) {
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

}  // namespace wattlap
