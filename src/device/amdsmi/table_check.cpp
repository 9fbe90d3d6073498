#include "device/amdsmi/table_check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wattlap::amdsmi {
namespace {

/// Power and clocks move between our reads.
constexpr double kSampledMargin = 0.10;
/// AMD's libraries round the energy counter's unit, and so read 0.27% high.
constexpr double kEnergyMargin = 0.003;

std::optional<double> as_number(std::optional<std::uint64_t> count, double unit = 1) {
  return count ? std::optional(static_cast<double>(*count) * unit) : std::nullopt;
}

}  // namespace

void TableCheck::widen(std::optional<Range>& range, std::optional<double> value) {
  if (!value) return;
  range = range ? Range{std::min(range->low, *value), std::max(range->high, *value)} : Range{*value, *value};
}

void TableCheck::add_counters(const Counters& counters, Instant at) {
  if (counters.energy_uj && last_.energy_uj && counters.energy_uj > last_.energy_uj) {
    counted_w_.push_back(static_cast<double>(*counters.energy_uj - *last_.energy_uj) / 1e6 /
                         to_seconds(at - energy_moved_));
  }
  if (counters.energy_uj != last_.energy_uj) energy_moved_ = at;
  last_ = counters;
  if (!first_) first_ = last_;
  widen(power_w_, last_.power_w);
}

/// amd-smi may catch a burst, or a rest, that fell between two of our reads. The energy counter then shows
/// it, and agrees with our power at other times.
bool TableCheck::missed_burst_of(double watts) const {
  if (!power_w_) return false;
  const auto fits = [&](double each) {
    return each >= power_w_->low * (1 - kSampledMargin) && each <= power_w_->high * (1 + kSampledMargin);
  };
  const auto is_burst = [&](double each) {
    return !fits(each) && (each > power_w_->high) == (watts > power_w_->high);
  };
  return !fits(watts) && std::any_of(counted_w_.begin(), counted_w_.end(), fits) &&
         std::any_of(counted_w_.begin(), counted_w_.end(), is_burst);
}

void TableCheck::add(const amdgpu::TableFile& table) {
  add_counters(table.counters(), Clock::now());
  // Die by die, since amd-smi may show only one partition's.
  for (std::size_t xcd = 0; xcd < table.table().place(amdgpu::TableField::gfxclk_mhz).count; ++xcd)
    widen(clock_mhz_, as_number(table.table().get(amdgpu::TableField::gfxclk_mhz, xcd)));
}

TableCheck::Verdict TableCheck::against(const MetricEntry& entry) const {
  Verdict verdict;
  if (spoilt_ || !first_) return verdict;
  const auto compare = [&](std::string_view what, std::optional<double> theirs, std::optional<Range> ours,
                           double margin) {
    if (!theirs) return;
    verdict.compared = true;
    if (verdict.difference ||
        (ours && *theirs >= ours->low * (1 - margin) && *theirs <= ours->high * (1 + margin)))
      return;
    verdict.difference = fmt::format(
        "amd-smi gives {} as {:.0f}, and the table {}", what, *theirs,
        ours ? fmt::format("as {:.0f} to {:.0f}", ours->low, ours->high) : std::string("lacks it"));
  };
  const auto compare_counter = [&](std::string_view what, std::optional<double> theirs,
                                   std::optional<double> before, std::optional<double> after,
                                   double margin = 0) {
    // One that fell has wrapped, or was reset.
    if (before && after && *after < *before) return;
    compare(what, theirs, before && after ? std::optional(Range{*before, *after}) : std::nullopt, margin);
  };
  if (!entry.sample.power_w || !missed_burst_of(*entry.sample.power_w)) {
    compare("the power in W", entry.sample.power_w, power_w_, kSampledMargin);
    compare("the clock in MHz", entry.sample.sclk.mean_mhz(), clock_mhz_, kSampledMargin);
  }
  const Counters& theirs = entry.counters;
  compare_counter("the energy in J", as_number(theirs.energy_uj, 1e-6), as_number(first_->energy_uj, 1e-6),
                  as_number(last_.energy_uj, 1e-6), kEnergyMargin);
  compare_counter("the ticks", as_number(theirs.ticks), as_number(first_->ticks), as_number(last_.ticks));
  for (std::size_t cause = 0; cause < kAmdCauses; ++cause) {
    compare_counter(fmt::format("the ticks of '{}'", kThrottleCauses[cause].name),
                    as_number(theirs.limited_ticks[cause]), as_number(first_->limited_ticks[cause]),
                    as_number(last_.limited_ticks[cause]));
  }
  return verdict;
}

}  // namespace wattlap::amdsmi
