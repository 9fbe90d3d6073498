#include "daemon/job.hpp"

#include "cpu/cpu_figures.hpp"
#include "launch/provenance.hpp"
#include "report/warnings.hpp"
#include "round/sampler.hpp"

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

Job::Job(JobStart start, Scope scope)
    : start_(std::move(start)),
      context_{.scope = std::move(scope),
               .started = Instant(std::chrono::nanoseconds(start_.clocks.monotonic_ns)),
               .throttle_threshold = start_.spec.throttle_threshold},
      round_({.starts_in_boot = start_.spec.require_marks}, {this}) {}

Ticket Job::begin(bool waits) {
  unlogged_ = log_line(start_);
  last_change_ = Clock::now();
  return last_ticket_ = round_.begin_unread(last_change_, waits).ticket;
}

void Job::resume(const JobLog& log, std::string_view source) {
  std::vector<Boundary> boundaries = log.boundaries;
  if (boundaries.empty()) {
    boundaries.push_back({.phase = phase(), .left = context_.started, .entered = context_.started});
    unlogged_ = log_line(boundaries.front());
  }
  for (Boundary& boundary : boundaries) {
    // Another source's counters may have other units.
    if (source != start_.source) boundary.edge.reset();
  }
  marks_ = boundaries.size() - 1;
  round_.resume(std::move(boundaries), Clock::now());
  for (const auto& [window, work] : log.work) {
    window ? round_.ledger().add(Origin::mark, *window, {.work = work})
           : round_.ledger().add_total(Origin::mark, {.work = work});
    work_.insert(work.begin(), work.end());
  }
  if (source == start_.source) status_.begin({.errors = log.errors_at_start});
  has_first_errors_ = resumed_ = true;
}

Result<Ticket> Job::mark(const Mark& mark, bool waits) {
  if (marks_ >= kMostJobMarks) return fail("a job may have {} marks at most", kMostJobMarks);
  if (round_.sequencer().is_backed_up()) return fail("too many marks are still waiting for their counters");
  if (const auto added = add_work(mark, work_); !added) return failure_of(added);
  ++marks_;
  const Counts counts{.work = mark.work};
  // As in a round, every rank's work counts, and only the first moves the phase.
  const bool leads = !mark.rank || mark.rank->number == 0;
  const auto window = leads ? round_.phases().window_of_count(mark.phase)
                            : round_.add_mark_of_rank(mark.rank->number, mark.phase, counts);
  if (window && !mark.work.empty()) unlogged_ += log_line(*window, mark.work);
  if (!leads) return last_ticket_;
  last_change_ = Clock::now();
  const PhaseChange change{.phase = mark.phase,
                           .window_name = mark.window_name,
                           .at = last_change_,
                           .command_waits = waits,
                           .counts = counts};
  return last_ticket_ = round_.enter(change).ticket;
}

Ticket Job::end(std::optional<int> exit_code) {
  if (ended_) return last_ticket_;
  exit_code_ = exit_code;
  context_.cut_short = exit_code.value_or(0) != 0;
  ended_ = Clock::now();
  return last_ticket_ = round_.enter({.at = *ended_}).ticket;
}

bool Job::has_young_window(const Sample& sample) const {
  return phase() == Phase::measured &&
         dense_interval(sample.span.began - last_change_, sample.interval) < sample.interval;
}

void Job::on_boundary(const Boundary& boundary) {
  cpu_.add(boundary);
  status_.set_measuring(boundary.phase == Phase::measured);
  if (boundary.phase) unlogged_ += log_line(boundary);
}

void Job::add_cpu_reading(const CpuReading& reading, bool has_dram) {
  cpu_.add(reading);
  cpu_has_dram_ = has_dram;
}

void Job::add_sample(const Result<void>& outcome, const Sample& sample) {
  if (ended_) return;
  outcome ? round_.add_sample(sample) : round_.add_sample_error(outcome.error().message);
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
  return round_.sequencer().complete(ticket) && has_first_errors_ &&
         (!ended_ || ticket < last_ticket_ || has_last_errors_);
}

Report Job::report(const Source& source, Duration interval) const {
  RoundContext context = context_;
  context.checkpoint = !ended_ || !complete(last_ticket_);
  context.interval = interval;
  context.holders = status_.holders();
  Report report = job_header(start_);
  describe_source(source, report);
  report.aborted = context.checkpoint;
  report.exit_code = exit_code_;
  summarise(round_.tally(Clock::now(), source.generation()), context, report);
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
