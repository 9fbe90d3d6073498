#include "round/explain.hpp"

#include "base/text.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"
#include "round/explain_card.hpp"

namespace wattlap {
namespace {

using wording::percent;
using wording::seconds;

constexpr double kEdgeUncertaintyToWarnOf = 0.02;

bool source_failed(const RoundTally& tally) {
  return tally.samples_read == 0 && tally.sample_errors.count > 0;
}

/// Names a cause that leaves every sampled figure unread, so that there is no more to say of them.
bool explain_empty_round(const RoundTally& tally, const RoundContext& context, Report& report) {
  if (source_failed(tally)) {
    add_warning(report, "source_failed", {},
                "no card could be sampled, so the figures are null: " + *report.last_error);
  } else if (has_warning(report, "no_card_in_scope")) {
    return true;
  } else if (tally.windows_total == 0) {
    if (context.checkpoint) return true;
    add_warning(
        report, "no_window", {},
        "the round never entered the measured phase, so the figures are null; did 'wattlap mark measured' "
        "run, with WATTLAP_SOCKET set?");
  } else if (tally.measured_samples == 0) {
    add_warning(report, "no_samples", {},
                fmt::format("no sample fitted inside the measured phase ({}), so power and clocks are null; "
                            "measure for longer",
                            seconds(tally.measured_sec())));
  } else {
    return false;
  }
  return true;
}

void explain_throttling(const Assessment& assessment, Report& report) {
  std::vector<std::string> by_power;
  std::vector<std::string> by_heat;
  for (const CardAssessment& card : assessment.cards) {
    const CardReport& figures = card.figures.report;
    const auto list_if_throttled = [&](Figure share, std::vector<std::string>& list) {
      if (!card.counts() || !(share >= assessment.rules.throttle_threshold)) return;
      list.push_back(fmt::format("card {} {} at {}", card.gpu, percent(share),
                                 wording::megahertz(figures.sclk_mean_mhz)));
    };
    list_if_throttled(figures.power_throttle_fraction, by_power);
    list_if_throttled(figures.thermal_throttle_fraction, by_heat);
  }
  const auto warn = [&](std::string_view code, std::string_view cause, const std::vector<std::string>& list) {
    if (list.empty()) return;
    add_warning(report, code, {},
                fmt::format("{} throttled {} (share of the measured phase, at mean clock): {}", cause,
                            counted(list.size(), "card"), join(list, ", ")));
  };
  warn("power_throttled", "the power cap", by_power);
  warn("thermal_throttled", "heat", by_heat);
}

void explain_edges(const Assessment& assessment, Report& report) {
  const double measured_sec = assessment.rules.round.measured_sec();
  if (!(report.edge_uncertainty_sec > kEdgeUncertaintyToWarnOf * measured_sec)) return;
  bool counters_matter = false;
  std::optional<Interval> widest;
  for (const CardAssessment& card : assessment.cards) {
    counters_matter = counters_matter || card.tally->gave_ticks || card.tally->gave_energy;
    const auto& bounds = card.figures.report.power_throttle_bounds;
    if (bounds && (!widest || bounds->high - bounds->low > widest->high - widest->low)) widest = bounds;
  }
  if (!counters_matter) return;
  const std::string effect = widest ? fmt::format(", so the throttle shares' bounds are as wide as {} to {}",
                                                  percent(widest->low), percent(widest->high))
                                    : "";
  add_warning(
      report, "edge_uncertainty", {},
      fmt::format("the counters were read up to {} from the edges of a {} phase{}; measure for longer, "
                  "or use --source sysfs",
                  seconds(report.edge_uncertainty_sec), seconds(measured_sec), effect));
}

void explain_serving(const Assessment& assessment, Report& report) {
  std::vector<int> idle;
  for (const CardAssessment& card : assessment.cards) {
    if (never_worked(*card.tally)) idle.push_back(card.gpu);
  }
  if (!idle.empty() && !assessment.busy_outside_scope.empty()) {
    add_warning(report, "other_card_busy", {},
                fmt::format("{} stayed idle while {}, not in scope, worked; check --gpus and the masks",
                            name_cards(idle), name_cards(assessment.busy_outside_scope)));
  }
  if (report.serving_gpus->empty() && report.unread_gpus.empty()) {
    add_warning(report, "no_serving_card", {},
                "no card held 10% of its VRAM or was busy for 10% of the phase, so the totals are null; "
                "name cards with --gpus to count them anyway");
  }
}

void explain_failed_reads(const RoundTally& tally, Report& report) {
  if (tally.sample_errors.count > 0 && !source_failed(tally)) {
    add_warning(report, "samples_failed", {},
                fmt::format("{} of {} samples failed, last because {}", tally.sample_errors.count,
                            tally.sample_errors.count + tally.samples_read, *report.last_error));
  }
  bool all_shares_read = tally.windows_with_counters == tally.windows_total;
  for (const auto& [gpu, card] : report.per_gpu)
    all_shares_read = all_shares_read && card.power_throttle_fraction;
  if (tally.counter_errors.count > 0 && !all_shares_read && !source_failed(tally)) {
    add_warning(report, "counters_failed", {},
                "the throttle shares are null: " + *report.throttle_last_error);
  }
}

void explain_work(const RoundContext& context, Report& report) {
  for (const auto& [kind, amount] : context.work) {
    if (amount <= 0)
      add_warning(report, "no_work", {},
                  fmt::format("the count of {} is 0, so its joules_per is null", kind));
  }
}

}  // namespace

void explain(const Assessment& assessment, const RoundContext& context, Report& report) {
  const RoundTally& tally = assessment.rules.round;
  if (context.checkpoint) {
    add_warning(report, "checkpoint", {},
                "written while the round was going on; figures that need the end of a window are null");
  }
  for (const Notice& notice : context.scope.notices) {
    const bool same_cause =
        source_failed(tally) && (notice.code == "identity_unread" || notice.code == "mask_unmapped");
    if (!same_cause) add_warning(report, notice.code, notice.gpu, notice.message);
  }
  const bool empty = explain_empty_round(tally, context, report);
  explain_failed_reads(tally, report);
  if (source_failed(tally) || tally.windows_total == 0) return;

  explain_throttling(assessment, report);
  explain_edges(assessment, report);
  if (!empty) explain_serving(assessment, report);
  for (const CardAssessment& card : assessment.cards) {
    if (!empty) explain_sampled_figures(card, assessment, report);
    if (!context.checkpoint) explain_edge_figures(card, assessment, report);
  }
  explain_work(context, report);
}

}  // namespace wattlap
