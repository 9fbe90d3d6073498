// Which devices of several traces are one, and which card of a round each is.
#pragma once

#include <map>

#include "activity/trace_files.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Takes the records out of the traces. Devices that share a key but are not the same one get their
/// origin before it: "rank 1:0".
std::deque<TraceDevice> gather_devices(std::deque<TraceInput>& inputs);

struct CardMatch {
  int gpu = 0;
  std::string by;  ///< "option", "uuid", "address", "only_card" or "order".
};

/// From `--device`.
using DeviceChoices = std::map<std::string, int>;

/// One answer for each of `devices`. Fails if a choice names no device or no card.
Result<std::vector<std::optional<CardMatch>>> match_cards(const std::deque<TraceDevice>& devices,
                                                          const Report& report, const DeviceChoices& choices);

}  // namespace wattlap
