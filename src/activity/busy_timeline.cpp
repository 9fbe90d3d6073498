#include "activity/busy_timeline.hpp"

#include "base/number_table.hpp"
#include "base/text.hpp"

namespace wattlap {

std::string to_csv(const BusyTimeline& timeline) {
  std::string text = "start_sec,stop_sec,busy_fraction,device\n";
  for (const auto& [device, intervals] : timeline) {
    for (const BusyInterval& interval : intervals) {
      text += fmt::format("{:.6f},{:.6f},{:.4f},{}\n", interval.start_sec, interval.stop_sec,
                          interval.busy_fraction, escape_csv(device));
    }
  }
  return text;
}

Result<BusyTimeline> read_busy_timeline(const std::string& path) {
  constexpr std::size_t kMostIntervals = 1'000'000;
  BusyTimeline timeline;
  std::size_t count = 0;
  const auto keep = [&](const NumberRow& row) -> Result<void> {
    const auto [start, stop, share] = std::tie(row.numbers[0], row.numbers[1], row.numbers[2]);
    if (!(start >= 0.0) || !(stop >= start) || !(share >= 0.0) || share > 1.0)
      return fail("it is not an interval");
    if (++count > kMostIntervals) return fail("there are more than {} intervals", kMostIntervals);
    timeline[std::string(row.text)].push_back({*start, *stop, *share});
    return {};
  };
  return read_number_table(path, {"start_sec", "stop_sec", "busy_fraction"}, "device", keep).map([&] {
    return std::move(timeline);
  });
}

}  // namespace wattlap
