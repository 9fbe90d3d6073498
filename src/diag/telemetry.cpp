#include "diag/telemetry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace wattlap::diag {
namespace {

// These two are DCGM's.
constexpr std::int64_t kMostReplays = 80;
constexpr double kShareOfTarget = 0.75;
constexpr double kNoticeableHeatShare = 0.01;
/// Fewer may all have fallen before the kernels began.
constexpr std::int64_t kSamplesToFindAPeak = 5;

constexpr const char* kUnproven = "no load provably ran to its end on this card";

/// A good outcome stands only if there was a load, on this card, and every reading of it was made.
Outcome if_shown(Outcome good, const LoadHistory& history, bool all_read, std::string_view reading) {
  if (history.empty()) return {Grade::skip, "no load ran on this card"};
  if (!all_read) return {Grade::skip, fmt::format("{} could not be read across every load", reading)};
  if (std::none_of(history.begin(), history.end(), [](const Loaded& load) { return load.proven; }))
    return {Grade::skip, kUnproven};
  return good;
}

struct EventSum {
  std::int64_t count = 0;
  bool all_read = true;
  std::vector<std::string> during;

  /// A count with a gap in it is only a lower bound, and no figure.
  Figures as(const char* name) const {
    return all_read ? Figures{{name, static_cast<double>(count)}} : Figures{};
  }
};

EventSum sum_events(const LoadHistory& history, std::optional<std::int64_t> EventsReport::*event) {
  EventSum sum;
  for (const Loaded& load : history) {
    const auto count = load.seen.events.*event;
    sum.all_read = sum.all_read && count;
    sum.count += count.value_or(0);
    if (count > 0) sum.during.push_back(load.test);
  }
  return sum;
}

}  // namespace

Outcome judge_ecc(const LoadHistory& history) {
  const EventSum sum = sum_events(history, &EventsReport::ecc_uncorrectable);
  if (sum.count > 0) {
    return {Grade::fail,
            fmt::format("{} during {}; reset the card, and replace it if they come again",
                        counted(static_cast<std::size_t>(sum.count), "uncorrectable error"),
                        join(sum.during, ", ")),
            sum.as("ecc_uncorrectable")};
  }
  return if_shown({Grade::pass, "no uncorrectable error under load", sum.as("ecc_uncorrectable")}, history,
                  sum.all_read, "the ECC counts");
}

Outcome judge_xids(const LoadHistory& history) {
  std::set<int> xids;
  bool all_read = true;
  for (const Loaded& load : history) {
    all_read = all_read && load.seen.events.xids;
    for (const int xid : load.seen.events.xids.value_or(std::vector<int>())) xids.insert(xid);
  }
  if (!xids.empty())
    return {Grade::fail, fmt::format("XID {} under load; see the kernel's log",
                                     number_ranges({xids.begin(), xids.end()}))};
  return if_shown({Grade::pass, "no XID under load"}, history, all_read, "XIDs");
}

Outcome judge_replays(const LoadHistory& history) {
  const EventSum sum = sum_events(history, &EventsReport::pcie_replays);
  const std::string seen = counted(static_cast<std::size_t>(sum.count), "PCIe replay");
  if (sum.count > kMostReplays) {
    return {Grade::fail, fmt::format("{}, above the limit of {}; reseat the card", seen, kMostReplays),
            sum.as("pcie_replays")};
  }
  return if_shown(
      {Grade::pass, fmt::format("{}; the limit is {}", seen, kMostReplays), sum.as("pcie_replays")}, history,
      sum.all_read, "the replay count");
}

Outcome judge_heat(const LoadHistory& history) {
  bool all_read = true;
  double worst = 0;
  std::string during;
  for (const Loaded& load : history) {
    const Figure share = load.seen.thermal_throttle_fraction;
    all_read = all_read && share;
    if (share > worst) {
      worst = *share;
      during = load.test;
    }
  }
  const Figures figures{{"thermal_throttle_fraction", worst}};
  if (worst >= kNoticeableHeatShare) {
    return {worst >= kDefaultThrottleThreshold ? Grade::fail : Grade::warn,
            fmt::format("heat held its clock down for {:.1f}% of the {} load; check its cooling", 100 * worst,
                        during),
            figures};
  }
  return if_shown({Grade::pass, "heat held its clock down for under 1% of each load", figures}, history,
                  all_read, "thermal throttling");
}

Outcome judge_power(const Loaded& load, std::optional<double> target_w) {
  const CardReport& seen = load.seen;
  if (!load.proven) return {Grade::skip, kUnproven};
  if (!seen.max_power_w) return {Grade::skip, "its power was not read during the load"};
  Figures figures{{"max_power_w", *seen.max_power_w}};
  if (seen.power_cap_w) figures["power_cap_w"] = *seen.power_cap_w;
  const Figure target = target_w ? target_w : seen.power_cap_w;
  if (!target) return {Grade::skip, "its cap is unread; give --target-power", figures};
  figures["target_power_w"] = *target;
  const double needed = kShareOfTarget * *target;
  const std::string peak = fmt::format("a peak of {:.0f} W", *seen.max_power_w);
  const std::string goal =
      fmt::format("{:.0f} W, which is 75% of the {:.0f} W {}", needed, *target, target_w ? "target" : "cap");
  if (*seen.max_power_w >= needed) return {Grade::pass, fmt::format("{} reaches {}", peak, goal), figures};
  if (seen.power_cap_w && *seen.power_cap_w < needed)
    return {Grade::skip, fmt::format("{}; its cap of {:.0f} W rules out {}", peak, *seen.power_cap_w, goal),
            figures};
  if (seen.samples.value_or(0) < kSamplesToFindAPeak)
    return {Grade::skip, "too few samples to find the peak; raise --duration, or lower --interval", figures};
  // Only the user knows what this load draws on a sound card of this model.
  if (!target_w)
    return {Grade::warn,
            fmt::format("{} is below {}; if sound cards do no better, set --target-power", peak, goal),
            figures};
  return {Grade::fail, fmt::format("{} is below {}; check its power supply and clock limits", peak, goal),
          figures};
}

}  // namespace wattlap::diag
