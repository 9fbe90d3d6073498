#include "activity/doubts.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostReasonsGiven = 3;
/// Windows are kept to the microsecond, and a card's clock is mapped to the host's no better than this.
constexpr double kSmallestOverrunSec = 1e-5;

}  // namespace

ActivityFindings describe_traces(const std::deque<TraceInput>& inputs) {
  ActivityFindings found;
  std::set<std::string> methods;
  std::set<std::string> reasons;
  std::int64_t dropped = 0;
  std::int64_t untimed = 0;
  bool has_copies_alone = false;
  bool has_kernels = false;
  for (const TraceInput& input : inputs) {
    for (const Trace& trace : input.traces) {
      if (!trace.method.empty()) methods.insert(trace.method);
      (trace.lacks_kernels ? has_copies_alone : has_kernels) |= !trace.method.empty();
      dropped += trace.dropped;
      untimed += trace.untimed;
      if (trace.cut_short) reasons.insert(*trace.cut_short);
      if (trace.declined) reasons.insert("a process was not traced: " + *trace.declined);
    }
  }
  found.activity = {.method = methods.size() == 1 ? *methods.begin() : "mixed",
                    .dropped_records = dropped,
                    .untimed_records = untimed};
  std::vector<std::string> given(reasons.begin(), reasons.end());
  if (given.size() > kMostReasonsGiven + 1) {
    given.resize(kMostReasonsGiven);
    given.push_back(fmt::format("likewise {} more", reasons.size() - kMostReasonsGiven));
  }
  if (has_copies_alone && !has_kernels)
    given.emplace_back("there is no kernel trace beside that of the copies");
  if (dropped > 0)
    given.push_back(counted(static_cast<std::size_t>(dropped), "record") + " had to be dropped");
  if (untimed > 0)
    given.push_back(counted(static_cast<std::size_t>(untimed), "record") + " had no valid times");
  if (!given.empty()) found.make_lower_bound(join(given, "; "));
  return found;
}

void warn_of_joins(const std::deque<TraceDevice>& devices, std::vector<Warning>& warnings) {
  for (const TraceDevice& device : devices) {
    if (device.folders.size() < 2 || device.uuid) continue;
    warnings.push_back(make_warning(
        "activity_origin_assumed", {},
        fmt::format("device {} of {} folders is taken to be one device; read each host's traces on their own",
                    device.key, device.folders.size())));
  }
}

/// Like nodes have their cards at the same addresses.
void warn_of_host(const std::string& origin, int gpu, const Report& report, std::vector<Warning>& warnings) {
  if (origin.empty() || !report.host || split(origin, '.').front() == split(*report.host, '.').front())
    return;
  warnings.push_back(make_warning(
      "activity_origin_assumed", gpu,
      fmt::format(
          "its trace lies in '{}', a folder that rocprofv3 names after the host, but the round ran on {}",
          valid_utf8(origin), *report.host)));
}

void warn_of_device(const std::string& key, const DeviceActivityReport& device, const Report& report,
                    std::vector<Warning>& warnings) {
  if (!device.gpu) {
    warnings.push_back(make_warning("activity_unmatched", {},
                                    fmt::format("the trace's {} could not be matched to a card of the round; "
                                                "'wattlap activity --device KEY=GPU' can say which it is",
                                                key)));
  } else if (device.matched_by == "order") {
    warnings.push_back(
        make_warning("activity_order_assumed", device.gpu,
                     "the trace only numbers its devices, so they are taken to be in the cards' "
                     "order; if a mask reordered them, use --device KEY=GPU"));
  }
  const auto worst =
      std::max_element(device.windows.begin(), device.windows.end(),
                       [](const auto& a, const auto& b) { return a.overrun_sec < b.overrun_sec; });
  if (!(worst->overrun_sec > kSmallestOverrunSec)) return;
  warnings.push_back(
      make_warning("activity_overrun", device.gpu,
                   fmt::format("{}work ran {} past the end of window {}, so {}", device.gpu ? "" : key + ": ",
                               wording::brief_time(worst->overrun_sec), worst - device.windows.begin() + 1,
                               report.window_source == "markers"
                                   ? "a marker, or the duration that it was trimmed to, ends it early"
                                   : "the benchmark may have marked before it synchronised")));
}

}  // namespace wattlap
