#include "launch/round_runner.hpp"

#include "base/file.hpp"
#include "base/log.hpp"
#include "launch/attachment.hpp"
#include "launch/live_round.hpp"
#include "launch/provenance.hpp"
#include "launch/round_scope.hpp"

namespace wattlap {
namespace {

Result<void> prepare_parts(const RoundParts& parts, RunOptions& options) {
  for (RoundPart* part : parts) {
    if (auto ready = part->prepare(options); !ready) return ready;
  }
  return {};
}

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

void turn_others_away(Channels& channels, const RunOptions& options, const SignalInbox& signals) {
  if (channels.tasks && options.has_conditions) channels.tasks->turn_away(signals);
}

Result<RoundOutcome> follow_subject(LiveRound& round, Startup startup, const RunOptions& options,
                                    Attachment& attachment) {
  if (options.command.empty()) {
    log::note("recording; to send marks, set " + round.socket_variable());
    if (const auto begun = round.begin(std::move(startup)); !begun) return failure_of(begun);
    if (options.duration) attachment.limit_to(*options.duration);
    return round.follow(attachment);
  }
  Command command;
  if (const auto begun = round.begin(std::move(startup)); !begun) return failure_of(begun);
  if (const auto started = round.start(command); !started) {
    return round.abandon(started.error().message, *command.ending()->status);
  }
  return round.follow(command);
}

}  // namespace

Result<RoundOutcome> run_round(RunOptions options, const SignalInbox& signals, const RoundParts& parts) {
  auto attachment = Attachment::to(options.pid);
  if (!attachment) return failure_of(attachment);
  const auto step =
      options.command.empty() ? std::nullopt : job_step_of(own_environment(), expand_path(options.output));
  if (step && step->local_rank != 0) {
    if (const auto exit = run_as_member(*step, options, signals))
      return RoundOutcome{.exit = *exit, .recorded_by_another_task = true};
  }
  auto channels = Channels::open(options);
  if (!channels) return failure_of(channels);
  if (step && step->local_rank == 0) channels->tasks = TaskGroup::lead(*step);
  if (const auto ready = prepare_parts(parts, options); !ready) {
    turn_others_away(*channels, options, signals);
    return failure_of(ready);
  }

  // Finding the cards can take long enough to be killed in. Only a card's name can still get the round
  // refused.
  if (!options.gpus || options.gpus->all) write_placeholder(options, channels->report);
  const auto choose = [&](const Inventory& inventory) {
    const auto chosen = scope_of_round(options, inventory);
    // Tasks that join later bring cards of their own.
    return chosen && !chosen->open_ended && !chosen->cards.empty() && !channels->tasks
               ? std::optional(chosen->cards)
               : std::nullopt;
  };
  auto [source, startup, interrupted_by] = start_source(options.source,
                                                        {.edge = !options.starts_in_boot(),
                                                         .trial_sample = options.strict,
                                                         .status = true,
                                                         .choose = choose,
                                                         .witness = StartupNeeds::Witness::meanwhile},
                                                        signals);
  auto scope = scope_of_round(options, startup.inventory);
  const auto unreadable =
      scope && options.strict && !interrupted_by ? why_no_card_is_readable(startup, *scope) : std::nullopt;
  if (!scope || unreadable) turn_others_away(*channels, options, signals);
  if (!scope) return failure_of(scope);

  LiveRound round(options, signals, *source, std::move(*scope), std::move(*channels), parts);
  if (interrupted_by) {
    return round.abandon(signal_name(*interrupted_by) + " came before the round began",
                         ExitStatus::from_signal(*interrupted_by));
  }
  if (unreadable)
    return round.abandon("--strict: no card can be read: " + *unreadable, {.code = kRefusedToRun});

  return follow_subject(round, std::move(startup), options, *attachment);
}

}  // namespace wattlap
