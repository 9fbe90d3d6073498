// What a reader should know before trusting figures from traces.
#pragma once

#include "activity/device_map.hpp"
#include "activity/findings.hpp"

namespace wattlap {

/// Starts the findings: the tracing method, and any records that the traces report as missing.
ActivityFindings describe_traces(const std::deque<TraceInput>& inputs);

/// A warning if matching this device to this card would be a guess. The match is then dropped.
std::optional<Warning> caveat_about_match(const TraceDevice& device, const CardMatch& card,
                                          const Report& report);

/// Warns if a device was still busy after a window closed.
void warn_of_device(const std::string& key, const DeviceActivityReport& device, const Report& report,
                    std::vector<Warning>& warnings);

}  // namespace wattlap
