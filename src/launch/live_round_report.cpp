// What a live round writes: its checkpoints and its report.

#include <cmath>
#include <numeric>

#include "launch/live_round.hpp"
#include "launch/round_scope.hpp"
#include "report/warnings.hpp"

namespace wattlap {

void LiveRound::add_work(Report& report) {
  const ClientResults seen = output_ ? output_->results() : ClientResults{};
  context_.work = seen.work;
  if (tasks_) {
    for (const auto& [kind, amount] : tasks_->work()) context_.work[kind] += amount;
  }
  // A benchmark that reports its own work may print it as well.
  for (const auto& [kind, amount] : marks_.work()) context_.work[kind] = amount;
  for (const auto& [name, ms] : seen.latency_ms) report.latency_ms[name] = ms;
}

void LiveRound::check_lengths(Report& report, const RoundTally& tally) {
  std::vector<LengthCheck> checks = recording_->length_checks();
  if (const auto durations = output_->results().durations_sec;
      !durations.empty() && tally.measured_sec() > 0) {
    checks.push_back({std::accumulate(durations.begin(), durations.end(), 0.0), tally.measured_sec()});
  }
  const auto gap = [](const LengthCheck& check) { return std::abs(check.window_sec - check.reported_sec); };
  std::erase_if(checks, [&](const LengthCheck& check) {
    return gap(check) <= std::max(0.5, 0.01 * check.reported_sec);
  });
  if (checks.empty()) return;
  context_.work_outran_window = std::any_of(checks.begin(), checks.end(), [](const LengthCheck& check) {
    return check.window_sec < check.reported_sec / 2;
  });
  const LengthCheck& worst =
      *std::max_element(checks.begin(), checks.end(), [&](auto& a, auto& b) { return gap(a) < gap(b); });
  const char* cause = "its start was seen late, or its end early";
  if (worst.window_sec > worst.reported_sec) {
    cause = options_.markers.trims() ? "this source's readings are too coarse, or too old, to trim it by"
                                     : "with no marker for its start it cannot be trimmed";
  }
  const bool could_be_trimmed =
      worst.window_sec > worst.reported_sec && options_.markers.trims() && !source_.is_direct();
  add_warning(
      report, "length_mismatch", {},
      fmt::format("a window lasted {:.2f} s, but the benchmark reports {:.2f} s; {}{}", worst.window_sec,
                  worst.reported_sec, cause, could_be_trimmed ? "; use --source sysfs" : ""));
}

Report LiveRound::report_of(const RoundTally& tally, bool checkpoint) {
  Report report = header_;
  const bool marked = recording_ && recording_->marked();
  report.window_source = options_.require_marks || marked ? "marks" : "command";
  if ((output_ && output_->moved_phase()) || (!marked && options_.markers.has_marker_for("measured")))
    report.window_source = "markers";
  if (tasks_ && !tasks_->masks().empty())
    context_.scope = scope_of_round(options_, inventory_, tasks_->masks()).value_or(context_.scope);
  context_.checkpoint = checkpoint;
  add_work(report);
  const bool is_final = output_ && !checkpoint;
  if (is_final) check_lengths(report, tally);
  summarise(tally, context_, report);
  if (status_) status_->add_to(report);
  if (is_final) output_->add_warnings(report);
  for (const RoundPart* part : parts_) part->add_to(report);
  if (marks_.heard_other_ranks() && recording_ && !marked) {
    add_warning(report, "marks_ignored", {},
                "marks came only from local ranks other than 0, so no phase was entered");
  }
  if (marks_.last_refusal())
    add_warning(report, "mark_refused", {}, "a mark was refused: " + *marks_.last_refusal());
  return report;
}

Report LiveRound::checkpoint_of(const RoundTally& tally) {
  Report report = report_of(tally, true);
  report.aborted = true;
  return report;
}

void LiveRound::finish_samples(Report& report) {
  if (const auto whole = samples_ ? samples_->finish() : Result<void>(); !whole) {
    add_warning(report, "samples_file_failed", {}, whole.error().message);
    report.samples_file.reset();
  }
}

void LiveRound::complete_parts(Report& report) {
  // Reading a long trace takes a while, and a kill meanwhile must not cost the round's own figures.
  if (std::any_of(outfits_.begin(), outfits_.end(),
                  [](const Outfit& outfit) { return !outfit.variables.empty(); }))
    publisher_.write_checkpoint(report);
  for (RoundPart* part : parts_)
    part->complete(report, publisher_.writes_a_file() ? std::optional(publisher_.path()) : std::nullopt);
}

RoundOutcome LiveRound::publish(Report report, const ExitStatus& exit) {
  const bool saved = publisher_.write_final(report);
  return {.report = std::move(report),
          .exit = exit,
          .saved_to = saved ? std::optional(publisher_.path()) : std::nullopt};
}

}  // namespace wattlap
