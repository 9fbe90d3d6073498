#include "round/explain.hpp"

#include <algorithm>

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
bool explain_empty_round(const FigureRules& rules, const RoundContext& context, Report& report) {
  const RoundTally& tally = rules.round;
  if (source_failed(tally)) {
    add_warning(report, "source_failed", {},
                "no card could be sampled, so the figures are null: " + *report.last_error);
  } else if (has_warning(report, "no_card_in_scope") || tally.samples_lost[index_of(Phase::measured)]) {
    return true;
  } else if (tally.windows_total == 0) {
    if (context.checkpoint) return true;
    add_warning(report, "no_window", {},
                std::string("the round never entered the measured phase, so the figures are null") +
                    (report.window_source == "markers"
                         ? ""
                         : "; did 'wattlap mark measured' run, with WATTLAP_SOCKET set?"));
  } else if (tally.measured_samples == 0) {
    add_warning(report, "no_samples", {},
                fmt::format("no sample fitted inside the measured phase ({}), so power and clocks are null; "
                            "measure for longer",
                            seconds(tally.measured_sec())));
  } else if (rules.too_many_windows_unsampled()) {
    add_warning(report, "no_samples", {},
                fmt::format("{} of the measured {} lay in windows that held no sample, so power and clocks "
                            "are null; make the windows longer",
                            seconds(tally.unsampled_sec), seconds(tally.measured_sec())));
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

/// A cold card leaks less, and so holds a higher clock under a cap than it will later.
void explain_warming(const Assessment& assessment, Report& report) {
  constexpr double kShortestToJudgeSec = 20;
  constexpr double kRiseToWarnOfC = 10;
  if (assessment.rules.round.measured_sec() < kShortestToJudgeSec) return;
  std::vector<int> warming;
  double most_c = 0;
  for (const CardAssessment& card : assessment.cards) {
    const double rise_c = card.tally->hotspot_c.rise();
    if (!card.counts() || rise_c < kRiseToWarnOfC) continue;
    warming.push_back(card.gpu);
    most_c = std::max(most_c, rise_c);
  }
  if (warming.empty()) return;
  add_warning(report, "still_warming", {},
              fmt::format("{} grew hotter through the measured phase, by up to {:.0f} °C; warm up for longer",
                          name_cards(warming), most_c));
}

void explain_edges(const Assessment& assessment, Report& report) {
  const double measured_sec = assessment.rules.round.measured_sec();
  if (!(report.edge_uncertainty_sec > kEdgeUncertaintyToWarnOf * measured_sec)) return;
  bool counters_matter = false;
  std::optional<Interval> widest;
  for (const CardAssessment& card : assessment.cards) {
    counters_matter = counters_matter || card.tally->gave_ticks || card.tally->gave_energy;
    const auto& bounds = card.figures.report.power_throttle_bounds;
    if (bounds && (!widest || bounds->width() > widest->width())) widest = bounds;
  }
  if (!counters_matter) return;
  const std::string effect = widest && widest->width() > 0
                                 ? fmt::format(", so the throttle shares' bounds are as wide as {} to {}",
                                               percent(widest->low), percent(widest->high))
                                 : "";
  add_warning(
      report, "edge_uncertainty", {},
      fmt::format("the counters were read up to {} from the edges of a {} phase{}; measure for longer{}",
                  seconds(report.edge_uncertainty_sec), seconds(measured_sec), effect,
                  report.source.value_or("amd-smi") == "amd-smi" ? ", or use --source sysfs" : ""));
}

void explain_node(const FigureRules& rules, Report& report) {
  const NodeTally& node = rules.round.node;
  if (node.limited && !report.node) {
    add_warning(
        report, "node_unread", {},
        fmt::format(
            "the node has a power limit of its own, but {} of it failed, so it may have held the cards back",
            counted(static_cast<std::size_t>(node.errors), "read")));
  }
  if (!report.node) return;
  if (!report.node->limit_w) {
    add_warning(report, "node_unread", {},
                fmt::format("the node's limit is null, because it moved between {} and {}",
                            wording::watts(node.limit_w.min()), wording::watts(node.limit_w.max())));
  }
  if (report.node->limited_fraction >= rules.throttle_threshold) {
    add_warning(
        report, "node_power_limited", {},
        fmt::format(
            "the node's own power limit ({}) held it for {} of the measured phase, whatever the cards' caps",
            wording::watts(node.limit_w.max()), percent(report.node->limited_fraction)));
  }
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
                fmt::format("{} failed; the last: {}",
                            counted(static_cast<std::size_t>(tally.sample_errors.count), "sample"),
                            *report.last_error));
  }
  bool all_shares_read = tally.windows_with_counters == tally.windows_total;
  for (const auto& [gpu, card] : report.per_gpu)
    all_shares_read = all_shares_read && card.power_throttle_fraction;
  if (tally.counter_errors.count > 0 && !all_shares_read && !source_failed(tally)) {
    add_warning(report, "counters_failed", {},
                "the throttle shares are null: " + *report.throttle_last_error);
  }
}

/// Nulls in the lists of windows and phases that the round's own figures do not account for.
void explain_parts(const FigureRules& rules, Report& report) {
  const auto without_energy = std::count_if(report.windows.begin(), report.windows.end(),
                                            [](const WindowReport& window) { return !window.energy_j; });
  if (report.energy_j && without_energy > 0) {
    add_warning(report, "part_unread", {},
                fmt::format("the energy of {} is null, being too short for its source; the round's stands",
                            counted(static_cast<std::size_t>(without_energy), "window")));
  }
  for (const auto& [name, phase] : report.phases) {
    if (!report.total_power_w || phase.total_power_w || phase.time_sec <= rules.longest_gap_allowed_sec)
      continue;
    add_warning(
        report, "part_unread", {},
        fmt::format("the power of the {} phase is null, because too few samples fitted inside it", name));
  }
}

void explain_work(const RoundTally& tally, const RoundContext& context, Report& report) {
  if (!context.work.empty() && !context.checkpoint && context.work_is_incomplete(tally)) {
    add_warning(report, "no_work", {},
                "joules_per and per_second are null, because the command failed inside a window, whose work "
                "is not counted");
  }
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
  const bool empty = explain_empty_round(assessment.rules, context, report);
  explain_failed_reads(tally, report);
  if (source_failed(tally) || tally.windows_total == 0) return;

  explain_throttling(assessment, report);
  explain_warming(assessment, report);
  explain_edges(assessment, report);
  if (!empty) explain_node(assessment.rules, report);
  if (!empty) explain_serving(assessment, report);
  for (const CardAssessment& card : assessment.cards) {
    if (!empty) explain_sampled_figures(card, assessment, report);
    if (!context.checkpoint) explain_edge_figures(card, assessment, report);
  }
  explain_parts(assessment.rules, report);
  explain_work(tally, context, report);
}

}  // namespace wattlap
