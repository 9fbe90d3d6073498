#include "launch/live_round.hpp"

#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "launch/provenance.hpp"
#include "report/warnings.hpp"

namespace wattlap {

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
  header_.samples_file = channels.samples_name;
  context_ = {.scope = std::move(scope),
              .started = Instant(std::chrono::nanoseconds(clocks.monotonic_ns)),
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
  status_.emplace(source_, std::move(startup.status), options_.pid);
  std::vector<Observer*> observers;
  if (samples_) observers.push_back(samples_.get());
  for (const Outfit& outfit : outfits_) {
    if (outfit.observer) observers.push_back(outfit.observer);
  }
  recording_.emplace(source_,
                     RecordingSettings{.interval = options_.interval,
                                       .query_timeout = options_.source.query_timeout,
                                       .round = {options_.starts_in_boot(), options_.markers.trims()},
                                       .source_hung = startup.timed_out},
                     std::move(startup.edge), std::move(observers), &*status_);
  for (const StatedWork& stated : options_.markers.stated_work) {
    recording_->with_state([&](RoundState& round) {
      round.ledger().add_total(Origin::option, {.work = {{stated.kind, stated.amount}}}, stated.window_name);
    });
  }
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
  status_->add_root(getpid(), command.inherited());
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
  context_.cut_short = ending.signal || (ending.status && ending.status->code != 0);
  output_->finish(!context_.cut_short);
  if (const auto gap = marks_.gap_at_end(*recording_))
    recording_->with_state([&](RoundState& round) { round.add_gap(*gap); });
  const Recording::Wait closing = recording_->end();
  status_->begin_last_read();
  const bool interrupted = !wait_for_counters(closing);
  status_->finish(interrupted ? Instant{} : closing.deadline);
  const RoundTally tally = recording_->finish();
  header_.clocks_at_end = clocks_report(read_clocks());
  for (RoundPart* part : parts_) part->end();
  context_.work_doubts = output_->lines().work_doubts(tally.measured_sec());
  if (marks_.lost_work())
    context_.work_doubts.push_back(make_warning("mark_refused", {}, "a mark's counts were refused"));
  if (missing_tasks > 0 && !tally.work.kinds.empty())
    context_.work_doubts.push_back(make_warning("tasks_missing", {}, "a task's work is not counted"));
  Report report = report_of(tally, false);
  report.aborted = ending.signal || missing_tasks > 0;
  if (ending.signal) {
    add_warning(report, "aborted", {},
                fmt::format("{} came during the round, so the figures may cover only a part of the benchmark",
                            signal_name(*ending.signal)));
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
  if (!interrupted && !told_to_stop_after_end_) pass_output_on(report);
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
  pauses_ = {};
  std::optional<Ending> ending;
  while (!ending) {
    std::vector<pollfd> watched;
    serve_until(std::min(subject.watch(watched), pauses_.next_look()), watched, subject);
    ending = subject.ending();
    if (ending || std::exchange(child_changed_, false) || Clock::now() >= pauses_.next_look())
      look_for_pauses(subject);
  }
  // Its last output may still be on its way, and the node's other tasks at work.
  for (const Instant ended = Clock::now();;) {
    std::vector<pollfd> watched;
    const bool drained = output_->drain(Relay::Stage::scanned, watched);
    const auto others_until = tasks_ ? tasks_->wait_after(*ending, ended) : std::nullopt;
    if (drained && !others_until) break;
    told_to_stop_after_end_ = serve_until(others_until.value_or(Instant::max()), watched, subject);
    if (told_to_stop_after_end_) break;
  }
  return *ending;
}

void LiveRound::look_for_pauses(const Subject& subject) {
  for (const Gap& pause : pauses_.look(subject.root(), SignalInbox::was_continued()))
    recording_->with_state([&](RoundState& round) { round.add_gap(pause); });
}

/// Waits for our own reader to take the command's last output, unless we are told to stop.
void LiveRound::pass_output_on(const Report& report) {
  constexpr int kMsBeforeSaving = 100;
  for (bool saved = false;;) {
    std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}};
    if (output_->drain(Relay::Stage::passed_on, watched)) return;
    // That reader may take long, and a kill meanwhile must not cost the figures.
    if (poll(watched.data(), watched.size(), saved ? -1 : kMsBeforeSaving) == 0 &&
        !std::exchange(saved, true))
      publisher_.write_checkpoint(report);
    while (const auto signal = signals_.next()) {
      if (signal->ends_round) return;
    }
  }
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
    child_changed_ = child_changed_ || signal->number == SIGCHLD;
    told_to_stop = told_to_stop || signal->ends_round;
  }
  if (tasks_) {
    const auto add_counts = [this](const Counts& counts) {
      recording_->with_state([&](RoundState& round) { round.add_counts(Origin::output, counts); });
    };
    tasks_->serve({marks_.socket_path(), [this](pid_t task) { status_->add_root(task); }, add_counts});
  }
  marks_.serve(*recording_, [this] { output_->catch_up(); });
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
