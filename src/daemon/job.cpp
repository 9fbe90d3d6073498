#include "daemon/job.hpp"

#include "cpu/cpu_figures.hpp"
#include "launch/provenance.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostJobMarks = 10'000;

Report job_header(const JobStart& start) {
  Report report = report_header({.label = start.spec.label, .tags = start.spec.tags}, start.clocks);
  report.job_id = start.spec.id;
  report.source = start.source;
  report.window_source = "job";
  return report;
}

}  // namespace

Job::Job(JobStart start, Scope scope, Duration interval)
    : start_(std::move(start)),
      context_{.scope = std::move(scope),
               .started = Instant(std::chrono::nanoseconds(start_.clocks.monotonic_ns)),
               .interval = interval,
               .throttle_threshold = start_.spec.throttle_threshold},
      track_(start_.spec.require_marks) {}

Ticket Job::begin(bool waits) {
  unlogged_ = log_line(start_);
  const Instant now = Clock::now();
  return last_ticket_ = sequencer_.add_boundary({.phase = track_.phase(), .left = now, .entered = now},
                                                track_.phase() == Phase::measured, waits);
}

void Job::resume(const JobLog& log, const std::string& source) {
  std::vector<Boundary> boundaries = log.boundaries;
  if (boundaries.empty()) {
    boundaries.push_back({.phase = track_.phase(), .left = context_.started, .entered = context_.started});
    unlogged_ = log_line(boundaries.front());
  }
  for (Boundary& boundary : boundaries) {
    // Another source's counters may have other units.
    if (source != start_.source) boundary.edge.reset();
    recorder_.on_boundary(boundary);
    if (&boundary != &boundaries.front()) track_.advance(boundary);
  }
  recorder_.on_samples_lost();
  context_.work = log.work;
  if (source == start_.source) status_.begin({.errors = log.errors_at_start});
  start_.source = source;
  marks_ = boundaries.size() - 1;
  has_first_errors_ = resumed_ = true;
}

Ticket Job::add_boundary(Boundary boundary, bool waits) {
  boundary.left = boundary.entered = Clock::now();
  const bool needs_counters = track_.advance(boundary);
  return last_ticket_ = sequencer_.add_boundary(std::move(boundary), needs_counters, waits);
}

Result<Ticket> Job::mark(const Mark& mark, bool waits) {
  if (marks_ >= kMostJobMarks) return fail("a job may have {} marks at most", kMostJobMarks);
  if (sequencer_.is_backed_up()) return fail("too many marks are still waiting for their counters");
  if (const auto added = add_work(mark, context_.work); !added) return failure_of(added);
  if (!mark.work.empty()) unlogged_ += log_line(mark.work);
  ++marks_;
  // As in a round, every rank's work counts, and only the first moves the phase.
  if (mark.rank && mark.rank->number != 0) return last_ticket_;
  return add_boundary({.phase = mark.phase, .window_name = mark.window_name}, waits);
}

Ticket Job::end(std::optional<int> exit_code) {
  if (ended_) return last_ticket_;
  exit_code_ = exit_code;
  context_.cut_short = exit_code.value_or(0) != 0;
  ended_ = Clock::now();
  return add_boundary({}, false);
}

void Job::on_boundary(const Boundary& boundary) {
  cpu_.add(boundary);
  if (boundary.phase) unlogged_ += log_line(boundary);
}

void Job::add_cpu_reading(const CpuReading& reading, bool has_dram) {
  cpu_.add(reading);
  cpu_has_dram_ = has_dram;
}

void Job::add_sample(const Result<void>& outcome, const Sample& sample) {
  if (ended_) return;
  outcome ? sequencer_.add_sample(sample) : recorder_.on_sample_error(outcome.error().message);
}

void Job::add_status(const Status& status, bool with_errors, Instant asked) {
  if (asked < context_.started) return;
  status_.note_processes(status);
  if (with_errors && !std::exchange(has_first_errors_, true)) {
    status_.begin(status);
    unlogged_ += log_line(status.errors);
  }
  if (with_errors && ended_ && asked >= *ended_ && !std::exchange(has_last_errors_, true))
    status_.end(status);
}

bool Job::complete(Ticket ticket) const {
  return sequencer_.complete(ticket) && has_first_errors_ &&
         (!ended_ || ticket < last_ticket_ || has_last_errors_);
}

Report Job::report() const {
  RoundContext context = context_;
  context.checkpoint = !ended_ || !complete(last_ticket_);
  Recorder recorder = recorder_;
  if (const auto held = sequencer_.held_since(); held || !ended_) {
    const Instant now = held.value_or(Clock::now());
    recorder.on_boundary({.left = now, .entered = now});
  }
  Report report = job_header(start_);
  report.aborted = context.checkpoint;
  report.exit_code = exit_code_;
  summarise(recorder.tally(), context, report);
  status_.add_to(report);
  if (cpu_has_dram_ && !resumed_) add_measured_cpu(cpu_.tally(), *cpu_has_dram_, report);
  if (!resumed_) return report;
  // Those that came while no daemon listened are gone.
  for (auto& [gpu, card] : report.per_gpu) {
    if (card.events.xids && card.events.xids->empty()) card.events.xids.reset();
  }
  add_warning(report, "daemon_restarted", {},
              "the daemon was restarted during the job; what rests on the samples before that is null, and "
              "what the counters span stands");
  return report;
}

Report Job::abandoned(const JobStart& start, Duration interval, const std::string& why) {
  Report report = job_header(start);
  summarise({},
            {.interval = interval, .throttle_threshold = start.spec.throttle_threshold, .checkpoint = true},
            report);
  report.aborted = true;
  report.measured_sec.reset();
  report.warnings = {{"daemon_restarted", std::nullopt, "the figures are null, because " + why}};
  return report;
}

}  // namespace wattlap
