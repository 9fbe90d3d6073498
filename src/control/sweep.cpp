#include "control/sweep.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/round_summary.hpp"
#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/output_claim.hpp"
#include "base/text.hpp"
#include "control/sweep_record.hpp"
#include "device/sources.hpp"
#include "guardian/journal.hpp"
#include "launch/provenance.hpp"
#include "report/reader.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

std::string rough_time(Duration time) {
  const auto sec = std::chrono::ceil<std::chrono::seconds>(time).count();
  if (sec < 90) return fmt::format("{} s", sec);
  const auto min = (sec + 30) / 60;
  return min < 90 ? fmt::format("{} min", min) : fmt::format("{} h {} min", min / 60, min % 60);
}

constexpr const char* kRoundsReportVariable = "WATTLAP_SWEEP_REPORT";

/// A low setting takes longer, so each is expected to take what it took before.
class TimeLeft {
 public:
  void note(std::size_t point, Duration took) { took_[point] = took; }

  std::string text(std::span<const PlannedRound> rounds) const {
    if (took_.empty()) return "";
    const Duration otherwise = usual();
    Duration left{};
    for (const PlannedRound& round : rounds) {
      if (!round.done) left += took_.contains(round.point_number) ? took_.at(round.point_number) : otherwise;
    }
    return fmt::format("; about {} left", rough_time(left));
  }

  /// For a search, which does not know its next points.
  std::string text(std::size_t most_rounds) const {
    return took_.empty()
               ? ""
               : fmt::format("; at most about {} left", rough_time(usual() * static_cast<int>(most_rounds)));
  }

 private:
  Duration usual() const {
    Duration sum{};
    for (const auto& entry : took_) sum += entry.second;
    return sum / std::ssize(took_);
  }

  std::map<std::size_t, Duration> took_;
};

Result<void> check_every_setting(const SweepOptions& options, const std::vector<FoundCard>& cards) {
  // The cards' axes change fastest, so the first points have all their settings.
  const std::size_t settings =
      std::max(options.caps_w.size(), std::size_t{1}) * std::max(options.clocks_mhz.size(), std::size_t{1});
  for (std::size_t point = 0; point < settings; ++point) {
    if (auto fits = check_request(options.request_for(options.point(point)), options.control, cards); !fits)
      return fits;
  }
  return {};
}

/// A killed sweep's command runs on, and would share the cards with the round that takes its place.
Result<void> check_no_round_runs_on(const SweepOptions& options, const std::vector<PlannedRound>& rounds) {
  for (const std::string& name : options.resume ? list_folder("/proc") : std::vector<std::string>()) {
    const auto pid = parse_integer<pid_t>(name);
    const auto environment = pid ? environment_of(*pid) : std::nullopt;
    const auto report = environment ? variable(kRoundsReportVariable, *environment) : std::nullopt;
    if (report && std::any_of(rounds.begin(), rounds.end(), [&](const PlannedRound& round) {
          return !round.done && same_file(round.report_path, *report);
        }))
      return fail("process {} is still running the round of '{}'; end it, or wait for it, and then resume",
                  *pid, *report);
  }
  return {};
}

class Sweep {
 public:
  Sweep(const SweepOptions& options, const SignalInbox& signals)
      : options_(options),
        signals_(signals),
        held_(with_first_setting(options), signals),
        hooks_(expand_path(options.folder), signals) {}

  Result<void> take_cards() {
    if (!options_.changes_cards()) return {};
    return held_.take(options_.round.cards).and_then([&] {
      return check_every_setting(options_, held_.cards());
    });
  }

  Result<void> run_all(std::span<const PlannedRound> rounds) {
    for (std::size_t index = 0; index < rounds.size() && signals_.pause_until(Instant{}); ++index) {
      if (rounds[index].done) continue;
      log::note(fmt::format("round {} of {}: {}{}", index + 1, rounds.size(), rounds[index].title,
                            time_left_.text(rounds.subspan(index))));
      if (auto went_on = attempt(rounds[index]); !went_on) return went_on;
    }
    return {};
  }

  Result<void> search(const std::vector<PlannedRound>& rounds) {
    const SearchGrid grid = options_.grid();
    std::vector<SearchedRound> searched;
    std::vector<RoundSummary> summaries;
    const auto learn = [&](const PlannedRound& round) {
      searched.push_back({round.point_number, round.report_path});
      if (const auto report = read_report(round.report_path))
        summaries.push_back(summary_of(*report, round.report_path));
    };
    for (const PlannedRound& round : rounds) {
      if (round.done) learn(round);
    }
    while (signals_.pause_until(Instant{})) {
      const auto so_far = options_.recommend(summaries);
      if (!so_far) return failure_of(so_far);
      const auto point = next_point(grid, searched, *so_far);
      const auto next = std::find_if(rounds.begin(), rounds.end(), [&](const PlannedRound& round) {
        return round.point_number == point && !round.done &&
               std::count(tried_.begin(), tried_.end(), &round) == 0;
      });
      if (next == rounds.end()) break;
      log::note(fmt::format("round {} of at most {}: {}{}", searched.size() + 1, grid.most_rounds(),
                            next->title, time_left_.text(grid.most_rounds() - searched.size())));
      if (auto went_on = attempt(*next); !went_on) return went_on;
      learn(*next);
    }
    log::note(fmt::format("the search ran {}, of the grid's {}", counted(searched.size(), "round"),
                          grid.points() * grid.repeats));
    return {};
  }

  void finish(SweepOutcome& outcome) {
    // The cards come first, since a cleanup may take long.
    note_failure(options_.changes_cards() ? held_.let_go() : Result<void>());
    note_failure(hooks_.clean_up());
    outcome.failures = failures_;
    for (const PlannedRound* round : tried_) {
      if (identity_of(round->report_path)) continue;
      const Request request = options_.request_for(round->point);
      outcome.not_run.push_back({.path = round->title,
                                 .params = round->point.params,
                                 .defect = Defect{Warn::round_failed, "it could not be run"},
                                 .power_cap_w = request.power_cap_w,
                                 .sclk_max_mhz = request.sclk_limit_mhz});
    }
  }

 private:
  void note_failure(const Result<void>& outcome) {
    if (!outcome) log::error(failures_.emplace_back(outcome.error().message));
  }

  /// Fails only if the sweep cannot go on.
  Result<void> attempt(const PlannedRound& round) {
    tried_.push_back(&round);
    Result<void> outcome = run_one(round);
    if (outcome || signals_.asked_to_stop_by()) return {};
    // What is wrong with the first round's rights, paths or command is wrong with every round's.
    if (!any_ran_ && outcome.error().cause != std::errc{}) return outcome;
    log::warning(failures_.emplace_back(fmt::format("{}: {}", round.title, outcome.error().message)));
    return {};
  }

  Result<void> make_ready(const PlannedRound& round, const RunOptions& options) {
    return hooks_for(options_, round).and_then([&](const Hooks& hooks) {
      if (!hooks_.serves(hooks)) note_failure(hooks_.clean_up());
      const auto set =
          options_.changes_cards() ? held_.set(options_.request_for(round.point)) : Result<void>();
      return set.and_then([&] { return hooks_.make_ready(hooks, options.variables); });
    });
  }

  static ControlOptions with_first_setting(const SweepOptions& options) {
    ControlOptions control = options.control;
    control.request = options.request_for(options.point(0));
    return control;
  }

  Result<void> run_one(const PlannedRound& round) {
    const Instant began = Clock::now();
    auto options = options_for(options_, round);
    if (!options) return failure_of(options);
    if (auto ready = make_ready(round, *options); !ready) return ready;
    if (!signals_.pause_until(Clock::now() + options_.settle)) return {};
    options->variables.push_back(
        fmt::format("{}={}", kRoundsReportVariable, std::filesystem::absolute(round.report_path).string()));
    RoundParts parts = options_.other_parts;
    if (options_.changes_cards()) parts.push_back(&held_);
    const auto outcome = run_round(*options, signals_, parts);
    if (!outcome && outcome.error().cause == kCardsUnfit) return fail("{}", outcome.error().message);
    if (!outcome) return fail(std::errc::invalid_argument, "{}", outcome.error().message);
    if (outcome->not_begun) {
      // Its empty report would only stand in the way of the corrected sweep.
      std::error_code ignored;
      std::filesystem::remove(round.report_path, ignored);
      return fail(std::errc::invalid_argument, "{}", *outcome->not_begun);
    }
    any_ran_ = true;
    const Report& report = outcome->report;
    for (const std::string& line : warning_lines(report.warnings)) {
      if (warned_.insert(line).second) log::warning(line);
    }
    if (const auto defect = defect_of(report)) return fail("{}", defect->reason);
    if (!outcome->saved_to) return fail("its report could not be saved");
    time_left_.note(round.point_number, Clock::now() - began);
    log::note(fmt::format("{}, {}; wrote {}", wording::seconds(report.measured_sec),
                          wording::joules(report.energy_j), *outcome->saved_to));
    return {};
  }

  const SweepOptions& options_;
  const SignalInbox& signals_;
  HeldSettings held_;
  HookRunner hooks_;
  std::vector<const PlannedRound*> tried_;
  TimeLeft time_left_;
  bool any_ran_ = false;
  std::set<std::string> warned_;
  std::vector<std::string> failures_;
};

}  // namespace

Result<CardChoice> check_sweep(const SweepOptions& options, const SignalInbox& signals) {
  auto choice = choose_cards_to_change(options.round.cards, signals);
  if (!choice) return choice;
  if (options.control.governor) {
    if (const auto reader = choice->backend->make_activity_reader(options.round.cards.source, choice->cards);
        !reader)
      return fail("--govern: {}", reader.error().message);
  }
  const auto controls = choice->backend->make_controls(options.round.cards.source);
  if (!controls) return failure_of(controls);
  std::vector<FoundCard> cards;
  for (const Result<CardState>& state : (*controls)->read(choice->cards, Topics::all())) {
    const CardRef& card = choice->cards[cards.size()];
    if (!state) return fail("card {}: {}", card.number, state.error().message);
    if (identity_of(options.control.state_dir + '/' + journal_name(card)))
      return fail(kNoAnswer,
                  "card {} is changed now, by a round that is running or was killed (see 'wattlap restore')",
                  card.number);
    cards.push_back({card, *state});
  }
  return check_every_setting(options, cards).map([&] { return *choice; });
}

Result<SweepOutcome> run_sweep(const SweepOptions& options, const std::vector<PlannedRound>& rounds,
                               const SignalInbox& signals) {
  SweepOutcome outcome;
  if (std::any_of(rounds.begin(), rounds.end(), [](const PlannedRound& round) { return !round.done; })) {
    if (const auto alone = check_no_round_runs_on(options, rounds); !alone) return failure_of(alone);
    Sweep sweep(options, signals);
    if (const auto taken = sweep.take_cards(); !taken && !signals.asked_to_stop_by())
      return failure_of(taken);
    if (signals.asked_to_stop_by()) return SweepOutcome{.stopped_by = signals.asked_to_stop_by()};
    std::error_code error;
    std::filesystem::create_directories(expand_path(options.folder), error);
    if (error) return fail("cannot make '{}': {}", options.folder, error.message());
    const auto claim = OutputClaim::take(expand_path(options.folder) + "/sweep.json");
    if (!claim) return fail("{}; choose another --output-dir", claim.error().message);
    if (const auto ran = record_experiment(options).and_then(
            [&] { return options.search ? sweep.search(rounds) : sweep.run_all(rounds); });
        !ran)
      return failure_of(ran);
    sweep.finish(outcome);
  }
  for (const PlannedRound& round : rounds) {
    if (identity_of(round.report_path)) outcome.reports.push_back(round.report_path);
  }
  outcome.stopped_by = signals.asked_to_stop_by();
  return outcome;
}

}  // namespace wattlap
