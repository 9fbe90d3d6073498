// What a live round writes: its checkpoints and its report.

#include "launch/live_round.hpp"
#include "launch/provenance.hpp"
#include "launch/round_scope.hpp"
#include "report/warnings.hpp"

namespace wattlap {

Report LiveRound::report_of(const RoundTally& tally, bool checkpoint) {
  Report report = header_;
  const bool marked = recording_ && recording_->marked();
  report.window_source = options_.require_marks || marked ? "marks" : "command";
  if ((output_ && output_->lines().moved_phase()) || (!marked && options_.markers.has_marker_for("measured")))
    report.window_source = "markers";
  if (tasks_ && !tasks_->masks().empty())
    context_.scope = scope_of_round(options_, inventory_, tasks_->masks()).value_or(context_.scope);
  context_.checkpoint = checkpoint;
  context_.interval = options_.interval.value_or(source_.default_interval());
  if (status_) context_.holders = status_->holders();
  describe_source(source_, report);
  summarise(tally, context_, report);
  if (status_) status_->add_to(report);
  if (output_ && !checkpoint) output_->lines().add_warnings(report);
  if (output_) output_->lines().add_failed_requests(report);
  for (const RoundPart* part : parts_) part->add_to(report);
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
  if (const auto whole = samples_ ? samples_->finish(source_.generation()) : Result<void>(); !whole) {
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
