// What a reader should know before trusting figures from traces.
#pragma once

#include "activity/device_map.hpp"
#include "activity/findings.hpp"

namespace wattlap {

/// The method, and all that the traces say of their own gaps. It has no figure yet.
ActivityFindings describe_traces(const std::deque<TraceInput>& inputs);

/// Why a match is only a guess, and so is not made.
std::optional<Warning> caveat_about_match(const TraceDevice& device, const CardMatch& card,
                                          const Report& report);

/// For one whose work outran a window.
void warn_of_device(const std::string& key, const DeviceActivityReport& device, const Report& report,
                    std::vector<Warning>& warnings);

}  // namespace wattlap
