#include "control/sweep.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/round_summary.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/output_claim.hpp"
#include "control/sweep_record.hpp"
#include "device/sources.hpp"
#include "guardian/journal.hpp"
#include "launch/provenance.hpp"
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

/// A low setting takes longer, so each is expected to take what it took before.
class TimeLeft {
 public:
  void note(double value, Duration took) { took_[value] = took; }

  std::string text(std::span<const PlannedRound> rounds) const {
    if (took_.empty()) return "";
    Duration sum{};
    for (const auto& entry : took_) sum += entry.second;
    Duration left{};
    for (const PlannedRound& round : rounds) {
      if (!round.done) left += took_.contains(round.value) ? took_.at(round.value) : sum / std::ssize(took_);
    }
    return fmt::format("; about {} left", rough_time(left));
  }

 private:
  std::map<double, Duration> took_;
};

Result<void> check_every_setting(const SweepOptions& options, const std::vector<FoundCard>& cards) {
  for (const double value : options.values) {
    if (auto fits = check_request(options.request_for(value), options.control, cards); !fits) return fits;
  }
  return {};
}

class Sweep {
 public:
  Sweep(const SweepOptions& options, const SignalInbox& signals)
      : options_(options), signals_(signals), held_(with_first_setting(options), signals) {}

  Result<void> take_cards() {
    return held_.take(options_.round.cards).and_then([&] {
      return check_every_setting(options_, held_.cards());
    });
  }

  Result<void> run(std::span<const PlannedRound> rounds) {
    for (std::size_t index = 0; index < rounds.size() && signals_.pause_until(Instant{}); ++index) {
      const PlannedRound& round = rounds[index];
      if (round.done) continue;
      log::note(fmt::format("round {} of {}: {}{}", index + 1, rounds.size(), round.title,
                            time_left_.text(rounds.subspan(index))));
      Result<void> outcome = run_one(round);
      if (outcome || signals_.asked_to_stop_by()) continue;
      // What is wrong with the first round's rights, paths or command is wrong with every round's.
      if (!any_ran_ && outcome.error().cause != std::errc{}) return outcome;
      log::warning(failures_.emplace_back(fmt::format("{}: {}", round.title, outcome.error().message)));
    }
    return {};
  }

  std::vector<std::string> finish() {
    if (const auto restored = held_.let_go(); !restored)
      log::error(failures_.emplace_back(restored.error().message));
    return failures_;
  }

 private:
  static ControlOptions with_first_setting(const SweepOptions& options) {
    ControlOptions control = options.control;
    control.request = options.request_for(options.values.front());
    return control;
  }

  Result<void> run_one(const PlannedRound& round) {
    const Instant began = Clock::now();
    if (auto set = held_.set(options_.request_for(round.value)); !set) return set;
    if (!signals_.pause_until(Clock::now() + options_.settle)) return {};
    RoundParts parts = options_.other_parts;
    parts.push_back(&held_);
    const auto outcome = run_round(round.options, signals_, parts);
    if (!outcome && outcome.error().cause == kCardsUnfit) return fail("{}", outcome.error().message);
    if (!outcome) return fail(std::errc::invalid_argument, "{}", outcome.error().message);
    if (outcome->not_begun) {
      // Its empty report would only stand in the way of the corrected sweep.
      std::error_code ignored;
      std::filesystem::remove(round.report_path(), ignored);
      return fail(std::errc::invalid_argument, "{}", *outcome->not_begun);
    }
    any_ran_ = true;
    const Report& report = outcome->report;
    for (const std::string& line : warning_lines(report.warnings)) {
      if (warned_.insert(line).second) log::warning(line);
    }
    if (const auto defect = defect_of(report)) return fail("{}", defect->reason);
    if (!outcome->saved_to) return fail("its report could not be saved");
    time_left_.note(round.value, Clock::now() - began);
    log::note(fmt::format("{}, {}; wrote {}", wording::seconds(report.measured_sec),
                          wording::joules(report.energy_j), *outcome->saved_to));
    return {};
  }

  const SweepOptions& options_;
  const SignalInbox& signals_;
  HeldSettings held_;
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
    Sweep sweep(options, signals);
    if (const auto taken = sweep.take_cards(); !taken && !signals.asked_to_stop_by())
      return failure_of(taken);
    if (signals.asked_to_stop_by()) return SweepOutcome{.stopped_by = signals.asked_to_stop_by()};
    std::error_code error;
    std::filesystem::create_directories(expand_path(options.folder), error);
    if (error) return fail("cannot make '{}': {}", options.folder, error.message());
    const auto claim = OutputClaim::take(expand_path(options.folder) + "/sweep.json");
    if (!claim) return fail("{}; choose another --output-dir", claim.error().message);
    if (const auto ran = record_experiment(options).and_then([&] { return sweep.run(rounds); }); !ran)
      return failure_of(ran);
    outcome.failures = sweep.finish();
  }
  for (const PlannedRound& round : rounds) {
    if (identity_of(round.report_path())) {
      outcome.reports.push_back(round.report_path());
      continue;
    }
    const Request request = options.request_for(round.value);
    outcome.not_run.push_back({.path = round.title,
                               .defect = Defect{Warn::round_failed, "it could not be run"},
                               .power_cap_w = request.power_cap_w,
                               .sclk_max_mhz = request.sclk_limit_mhz});
  }
  outcome.stopped_by = signals.asked_to_stop_by();
  return outcome;
}

}  // namespace wattlap
