// What a reader should know before trusting figures from traces.
#pragma once

#include "activity/findings.hpp"

namespace wattlap {

/// The method, and all that the traces say of their own gaps. It has no figure yet.
ActivityFindings describe_traces(const std::deque<TraceInput>& inputs);

/// For a device whose records came from several folders.
void warn_of_joins(const std::deque<TraceDevice>& devices, std::vector<Warning>& warnings);

/// For a card that was matched by its address to a trace from `origin`.
void warn_of_host(const std::string& origin, int gpu, const Report& report, std::vector<Warning>& warnings);

/// For one that is no card, whose card was guessed, or whose work outran a window.
void warn_of_device(const std::string& key, const DeviceActivityReport& device, const Report& report,
                    std::vector<Warning>& warnings);

}  // namespace wattlap
