#include "round/card_figures.hpp"

#include <cmath>

#include "base/numbers.hpp"
#include "round/serving.hpp"

namespace wattlap {
namespace {

constexpr double kMostEdgeUncertaintyForCounter = 0.10;
constexpr std::int64_t kSamplesToIntegrate = 3;
constexpr std::int64_t kSamplesToDisbelieve = 6;
constexpr std::int64_t kSamplesToCrossCheck = 10;
constexpr double kEnergyGapToWarnOf = 0.05;
constexpr double kEnergyFactorToDisbelieve = 2;
/// With one sample or two, only a counter that is plainly in another unit, or garbage, is set aside.
constexpr double kFactorBelowEverySample = 20;
constexpr double kFactorFromIdleToFull = 8;
constexpr double kImpossibleCardPowerW = 100'000;

double to_joules(std::uint64_t microjoules) {
  return static_cast<double>(microjoules) / 1e6;
}

Figure share_of(const CardTally& tally, std::size_t cause, std::int64_t windows_total) {
  const auto limited = tally.limited_ticks[cause].over_all(windows_total);
  const auto ticks = tally.ticks.over_all(windows_total);
  if (!limited || !ticks) return std::nullopt;
  return static_cast<double>(*limited) / static_cast<double>(*ticks);
}

/// The counters span the windows, plus up to `outside_sec`, less up to `missed_sec`. The true share is
/// lowest if all of the extra time was limited and none of the missed, and highest the other way round.
/// This needs no tick rate, which differs between chips.
Interval bounds_of(double share, const EdgeSlack& slack, double measured_sec) {
  if (measured_sec <= 0) return {0, 1};
  const double limited_sec = share * (measured_sec + slack.outside_sec - slack.missed_sec);
  const double low = std::clamp((limited_sec - slack.outside_sec) / measured_sec, 0.0, share);
  const double high = std::clamp((limited_sec + slack.missed_sec) / measured_sec, share, 1.0);
  // Rounded outward, but not over the noise of the division.
  return {std::floor(low * 1e4 + 1e-6) / 1e4, std::ceil(high * 1e4 - 1e-6) / 1e4 + 0.0};
}

void add_throttle(CardReport& report, const CardTally& tally, const RoundTally& round) {
  bool thermal_complete = true;
  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
    const Figure share = round_to(share_of(tally, cause, round.windows_total), 4);
    if (cause == kPowerCause || tally.gave_cause[cause])
      report.throttle[std::string(kThrottleCauses[cause].name)] = share;
    if (!kThrottleCauses[cause].thermal || !tally.gave_cause[cause]) continue;
    thermal_complete = thermal_complete && share;
    report.thermal_throttle_fraction = std::max(report.thermal_throttle_fraction, share);
  }
  if (!thermal_complete) report.thermal_throttle_fraction.reset();

  report.windows_read = tally.limited_ticks[kPowerCause].windows_read();
  if (const Figure share = share_of(tally, kPowerCause, round.windows_total)) {
    report.power_throttle_fraction = round_to(*share, 4);
    report.power_throttle_bounds = bounds_of(*share, round.slack, round.measured_sec());
  }
}

std::optional<std::string> limiter_of(const CardReport& card, const CardTally& tally,
                                      const FigureRules& rules) {
  const double threshold = rules.throttle_threshold;
  const Figure power = card.power_throttle_fraction;
  const Figure thermal = card.thermal_throttle_fraction;
  bool has_thermal_counters = false;
  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause)
    has_thermal_counters =
        has_thermal_counters || (kThrottleCauses[cause].thermal && tally.gave_cause[cause]);
  if (!power || (!thermal && has_thermal_counters)) return std::nullopt;
  if (std::max(power, thermal) >= threshold) return thermal > power ? "thermal" : "power";
  if (straddles_threshold(card, threshold)) return std::nullopt;
  // An idle card is not held back by anything.
  const Figure node_share = rules.node_limited_fraction();
  if (node_share >= threshold && !never_worked(tally)) return "node_power";

  const bool never_awake = tally.sclk_mhz.values.count() == 0 && card.sclk_max_mhz;
  if (!never_awake && (!card.sclk_mean_mhz || !card.sclk_max_mhz)) return std::nullopt;
  if (!never_awake && *card.sclk_mean_mhz >= kClockBoundFraction * *card.sclk_max_mhz) return "clock";
  if (!thermal || (rules.round.node.limited && !node_share)) return std::nullopt;
  return "none";
}

Figure integrated_energy_j(const CardTally& tally, const FigureRules& rules) {
  const Series& power = tally.measured_power_w();
  if (!rules.covers(power) || power.values.count() < kSamplesToIntegrate || tally.integrated_sec <= 0) {
    return std::nullopt;
  }
  // A window too short to hold a sample is taken at the mean power of the others.
  return tally.integrated_j * rules.round.measured_sec() / tally.integrated_sec;
}

EnergyCheck cross_check(double counter_j, Figure integrated_j, const Summary& power_w,
                        const RoundTally& round) {
  const double counter_w = counter_j / round.measured_sec();
  const double factor =
      power_w.count() >= kSamplesToIntegrate ? kEnergyFactorToDisbelieve : kFactorBelowEverySample;
  // Samples from only the last part of the phase bound its mean only loosely.
  const bool sampled_throughout = !round.samples_lost[index_of(Phase::measured)];
  if (counter_w > kImpossibleCardPowerW ||
      counter_w * (sampled_throughout ? factor : kFactorFromIdleToFull) < power_w.min()) {
    return EnergyCheck::counter_not_believed;
  }
  // In windows that short, the samples all fall at the same early moment, and say little of the rest.
  const bool windows_are_thin = power_w.count() < kSamplesToIntegrate * round.windows_total;
  if (!integrated_j || power_w.count() < kSamplesToDisbelieve || windows_are_thin) return EnergyCheck::agree;
  const double ratio = counter_j / *integrated_j;
  if (std::max(ratio, 1 / ratio) > kEnergyFactorToDisbelieve) return EnergyCheck::counter_not_believed;
  return power_w.count() >= kSamplesToCrossCheck && std::abs(ratio - 1) > kEnergyGapToWarnOf
             ? EnergyCheck::disagree
             : EnergyCheck::agree;
}

void add_energy(CardFigures& figures, const CardTally& tally, const FigureRules& rules) {
  CardReport& report = figures.report;
  const RoundTally& round = rules.round;
  const Figure integrated = integrated_energy_j(tally, rules);
  report.energy_integrated_j = round_to(integrated, 3);

  const auto counted_uj = tally.energy_uj.over_all(round.windows_total);
  if (counted_uj && FigureRules::counter_is_timely(round.slack, round.measured_sec())) {
    report.energy_counter_j = round_to(to_joules(*counted_uj), 3);
    figures.energy_check =
        cross_check(to_joules(*counted_uj), integrated, tally.measured_power_w().values, round);
  }
  const bool by_counter =
      report.energy_counter_j && figures.energy_check != EnergyCheck::counter_not_believed;
  report.energy_j = by_counter ? report.energy_counter_j : report.energy_integrated_j;
  if (report.energy_j) report.energy_method = by_counter ? "counter" : "integrated";
}

/// With no ticks of their own to show a stall, the throttle counters may have lost what the energy counter
/// did.
void allow_for_stall(CardFigures& figures) {
  CardReport& report = figures.report;
  if (figures.energy_check == EnergyCheck::agree || !report.power_throttle_bounds) return;
  const double lost = figures.energy_check == EnergyCheck::disagree
                          ? std::max(0.0, 1 - *report.energy_counter_j / *report.energy_integrated_j)
                          : 1;
  report.power_throttle_bounds->high = std::min(1.0, round_to(report.power_throttle_bounds->high + lost, 4));
}

void add_sampled(CardReport& report, const CardTally& tally, const FigureRules& rules) {
  const Series& power = tally.measured_power_w();
  report.samples = power.values.count();
  if (rules.covers(power)) {
    report.avg_power_w = round_to(power.values.mean(), 2);
    report.max_power_w = round_to(power.values.max(), 2);
  }
  if (rules.covers(tally.vram_fraction))
    report.peak_vram_fraction =
        round_to(std::max(tally.vram_fraction.values.max(), tally.closing_vram_fraction), 4);
  if (rules.covers(tally.sclk_mhz.coverage)) {
    report.sclk_mean_mhz = round_to(tally.sclk_mhz.values.mean(), 1);
    report.sclk_max_mhz = tally.sclk_limit_mhz.constant();
  }
}

void add_stats(CardReport& report, const CardTally& tally, const FigureRules& rules) {
  const auto add = [&](std::string_view name, const Series& series, int decimals) {
    auto& stat = report.stats[std::string(name)];
    const Summary& values = series.values;
    if (rules.covers(series))
      stat = {round_to(values.min(), decimals), round_to(values.mean(), decimals),
              round_to(values.max(), decimals)};
  };
  add("power_w", tally.measured_power_w(), 2);
  add("sclk_mhz", tally.sclk_mhz, 1);
  add("gpu_busy_fraction", tally.gpu_busy_fraction, 4);
  for (std::size_t index = 0; index < kPlainStats.size(); ++index)
    add(kPlainStats[index].name, tally.plain_stats[index], kPlainStats[index].decimals);
}

}  // namespace

FigureRules::FigureRules(const RoundTally& tally, Duration interval, double threshold)
    : round(tally),
      longest_gap_allowed_sec(longest_sample_gap_sec(to_seconds(interval), tally.read_time.seconds())),
      throttle_threshold(threshold) {}

bool FigureRules::covers(const Series& series, Phase phase) const {
  return series.values.count() > 0 && covers(series.coverage, phase);
}

bool FigureRules::covers(const Coverage& coverage, Phase phase) const {
  if (round.samples_lost[index_of(phase)] || (phase == Phase::measured && too_many_windows_unsampled()))
    return false;
  return coverage.longest_gap_sec(round.phase_sec[index_of(phase)].value_or(0)) <= longest_gap_allowed_sec;
}

Figure FigureRules::node_limited_fraction() const {
  if (!covers(round.node.power_w)) return std::nullopt;
  return round_to(
      static_cast<double>(round.node.samples_held) / static_cast<double>(round.node.power_w.values.count()),
      4);
}

bool FigureRules::too_many_windows_unsampled() const {
  constexpr double kAlwaysAllowedSec = 1;
  constexpr double kShareAllowed = 0.10;
  return round.unsampled_sec > std::max(kAlwaysAllowedSec, kShareAllowed * round.measured_sec());
}

bool FigureRules::counter_is_timely(const EdgeSlack& slack, double time_sec) {
  return time_sec > 0 && slack.farthest_sec <= kMostEdgeUncertaintyForCounter * time_sec;
}

CardFigures work_out_card(const Card& card, const CardTally& tally, const FigureRules& rules) {
  CardFigures figures;
  CardReport& report = figures.report;
  report.name = card.name;
  if (card.carrier().address) report.bdf = card.carrier().address->text();
  report.uuid = card.carrier().uuid;
  for (const Partition& partition : card.partitions) report.partitions.push_back(partition.number);
  if (tally.edges_with_cap == 2 * rules.round.windows_total)
    report.power_cap_w = tally.power_cap_w.constant();

  add_sampled(report, tally, rules);
  add_stats(report, tally, rules);
  add_throttle(report, tally, rules.round);
  add_energy(figures, tally, rules);
  if (tally.ticks_are_host_time) allow_for_stall(figures);
  report.limiter = limiter_of(report, tally, rules);
  return figures;
}

bool straddles_threshold(const CardReport& card, double threshold) {
  constexpr double kWidthThatMatters = 0.02;
  const auto& bounds = card.power_throttle_bounds;
  return bounds && std::max(card.power_throttle_fraction, card.thermal_throttle_fraction) < threshold &&
         bounds->high >= threshold && bounds->high - *card.power_throttle_fraction > kWidthThatMatters;
}

std::optional<RegionReport> active_region_of(const CardTally& tally, const FigureRules& rules,
                                             double offset_sec) {
  const auto& extent = tally.active_region.extent();
  const auto& lost = rules.round.samples_lost;
  if (!extent || std::find(lost.begin(), lost.end(), true) != lost.end()) return std::nullopt;
  const double time_sec = extent->stop_sec - extent->start_sec;
  const bool covered = extent->power.samples() >= kSamplesToIntegrate &&
                       extent->power.longest_gap_sec(time_sec) <= rules.longest_gap_allowed_sec;
  return RegionReport{round_to(offset_sec + extent->start_sec, 6), round_to(offset_sec + extent->stop_sec, 6),
                      round_to(time_sec, 6),
                      covered ? Figure(round_to(extent->power.joules(time_sec), 3)) : std::nullopt};
}

Figure window_energy_j(const CardFigures& card, const CardWindow& sums, const WindowTally& window,
                       const FigureRules& rules) {
  const bool counter_usable = card.report.energy_method == "counter" && sums.energy_uj && window.slack &&
                              FigureRules::counter_is_timely(*window.slack, window.time_sec);
  if (counter_usable) return to_joules(*sums.energy_uj);
  if (rules.round.samples_lost[index_of(Phase::measured)] || sums.samples < kSamplesToIntegrate ||
      sums.longest_gap_sec > rules.longest_gap_allowed_sec)
    return std::nullopt;
  return sums.integrated_j;
}

}  // namespace wattlap
