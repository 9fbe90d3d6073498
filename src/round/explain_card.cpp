#include "round/explain_card.hpp"

#include "base/text.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

std::string gap_in(const Series& series, const FigureRules& rules) {
  return fmt::format("its samples have a gap of {} (the limit is {})",
                     wording::seconds(series.coverage.longest_gap_sec(rules.round.measured_sec())),
                     wording::seconds(rules.longest_gap_allowed_sec));
}

std::string why_unread(const CardAssessment& card, const Assessment& assessment) {
  const CardTally& tally = *card.tally;
  const Series& power = tally.measured_power_w();
  if (power.values.count() > 0 && !card.figures.report.avg_power_w) return gap_in(power, assessment.rules);
  if (is_serving(card.role)) return "it is serving but gave no power reading";
  if (assessment.owners_unknown && is_serving(role_of(tally, false, assessment.rules))) {
    return "more cards worked than the mask leaves, so this one may be another job's";
  }
  for (const Series* series : {&tally.vram_fraction, &tally.gpu_busy_fraction}) {
    if (series->values.count() > 0) return gap_in(*series, assessment.rules);
  }
  if (power.values.count() == 0) return "it gave no reading";
  return "it gave neither VRAM nor activity to tell whether it served (name it in --gpus if it did)";
}

void explain_clock(const CardAssessment& card, const FigureRules& rules, Report& report) {
  const CardReport& figures = card.figures.report;
  const CardTally& tally = *card.tally;
  const auto warn = [&](const std::string& why) { add_warning(report, "clock_unread", card.gpu, why); };
  if (!figures.sclk_mean_mhz && tally.sclk_mhz.values.count() > 0) {
    warn("the clock is null, because " + gap_in(tally.sclk_mhz, rules));
  } else if (!figures.sclk_mean_mhz && tally.sclk_limit_mhz.count() == 0) {
    warn("the clock is null, because it gave none while awake");
  } else if (!figures.sclk_mean_mhz && card.role != Role::idle) {
    warn("the mean clock is null, because it was asleep in every sample");
  } else if (tally.sclk_limit_mhz.count() == 0) {
    warn("the clock limit is null, because it gave none");
  } else if (!tally.sclk_limit_mhz.constant()) {
    add_warning(
        report, "clock_limit_changed", card.gpu,
        fmt::format("the clock limit is null, because it moved between {} and {} during the measured phase",
                    wording::megahertz(tally.sclk_limit_mhz.min()),
                    wording::megahertz(tally.sclk_limit_mhz.max())));
  }
}

std::string why_no_counter(const CardAssessment& card, const RoundTally& round) {
  if (card.figures.energy_check == EnergyCheck::counter_not_believed)
    return "its energy counter is not believed";
  if (!card.tally->gave_energy) return "no energy counter was read";
  if (card.tally->energy_stalled) return "its energy counter stood still for part of a window";
  if (card.tally->energy_uj.windows_read() < round.windows_total)
    return "its energy counter did not rise across every window";
  return "the counter reads lie too far from the edges (over 10% of the phase)";
}

void explain_energy(const CardAssessment& card, const RoundTally& round, Report& report) {
  const CardReport& figures = card.figures.report;
  if (card.figures.energy_check != EnergyCheck::agree) {
    const bool believed = card.figures.energy_check == EnergyCheck::disagree;
    add_warning(report, believed ? "energy_mismatch" : "energy_counter_rejected", card.gpu,
                fmt::format("the energy counter gives {} where the power samples give {}; the counter is {}",
                            wording::joules(figures.energy_counter_j),
                            figures.energy_integrated_j ? wording::joules(figures.energy_integrated_j)
                                                        : "a mean of " + wording::watts(figures.avg_power_w),
                            believed ? "used" : "not believed"));
  } else if (figures.energy_method == "integrated") {
    add_warning(report, "energy_integrated", card.gpu,
                "energy is integrated from the power samples, because " + why_no_counter(card, round));
  }
  if (!figures.energy_j) {
    add_warning(report, "energy_unread", card.gpu,
                fmt::format("energy is null: {}, and integrating needs 3 samples (try a shorter --interval)",
                            why_no_counter(card, round)));
  }
}

}  // namespace

void explain_sampled_figures(const CardAssessment& card, const Assessment& assessment, Report& report) {
  if (card.unread()) {
    add_warning(report, "card_unread", card.gpu,
                "the totals are null, because " + why_unread(card, assessment));
  } else if (!card.figures.report.avg_power_w) {
    add_warning(report, "power_unread", card.gpu, "its power is null, but it was idle, so the totals stand");
  }
  if (card.role == Role::serving_by_vram_alone) {
    add_warning(report, "vram_only", card.gpu,
                "it counts as serving for its VRAM alone and never worked, so it may be someone else's; "
                "choose cards with --gpus");
  }
  if (!card.figures.report.avg_power_w) return;
  if (!card.figures.report.peak_vram_fraction && !card.unread())
    add_warning(report, "vram_unread", card.gpu, "its VRAM went unread");
  explain_clock(card, assessment.rules, report);
  explain_energy(card, assessment.rules.round, report);
}

void explain_edge_figures(const CardAssessment& card, const Assessment& assessment, Report& report) {
  const RoundTally& round = assessment.rules.round;
  const CardReport& figures = card.figures.report;
  const CardTally& tally = *card.tally;
  if (!figures.power_throttle_fraction && !has_warning(report, "counters_failed")) {
    add_warning(
        report, "throttle_unread", card.gpu,
        tally.gave_ticks
            ? fmt::format("the throttle share is null, because its counters were read across {} of {} "
                          "(they were missing, reset or stalled)",
                          *figures.windows_read,
                          counted(static_cast<std::size_t>(round.windows_total), "window"))
            : "the throttle share is null, because it gave no throttle counters");
  } else if (figures.power_throttle_fraction && !figures.thermal_throttle_fraction) {
    add_warning(report, "throttle_unread", card.gpu,
                "the thermal share is null, because its counters were missing or unsound");
  }

  if (figures.power_throttle_fraction && tally.ticks_doubted) {
    add_warning(report, "ticks_too_few", card.gpu,
                "its firmware counted fewer ticks than the usual 1,000 a second; if it stalled, the shares "
                "cover only part of the phase");
  }
  if (straddles_threshold(figures, assessment.rules.throttle_threshold)) {
    add_warning(report, "throttle_undecided", card.gpu,
                "the limiter is null, because its share is under the threshold but its bounds reach over it");
  }

  if (tally.power_cap_w.count() > 0 && !tally.power_cap_w.constant()) {
    add_warning(
        report, "power_cap_changed", card.gpu,
        fmt::format("the power cap is null, because it moved between {} and {} during the round",
                    wording::watts(tally.power_cap_w.min()), wording::watts(tally.power_cap_w.max())));
  } else if (!figures.power_cap_w) {
    add_warning(report, "power_cap_unread", card.gpu,
                "the power cap is null, because it was not read at every edge");
  }
}

}  // namespace wattlap
