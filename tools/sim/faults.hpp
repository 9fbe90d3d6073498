#pragma once

#include <string>

#include "node.hpp"

namespace sim {

constexpr const char* kFaultHelp =
    "KIND[:TARGET][@FROM[-UNTIL]], in seconds from now. Of calls (TARGET is sample, counters, list or "
    "static): "
    "hang, garbage, truncate, endless, fail, error, banner. Of cards (TARGET is a card): lost, unread, "
    "reset, "
    "stall, frozen-energy, suspend, bad-table, ecc, uncorrectable, replay";

/// Adds "KIND[:TARGET][@FROM[-UNTIL]]", with its times counted from now. "clear" ends all faults.
/// Throws std::invalid_argument.
void add_fault(Node& node, const std::string& text);

bool card_has(const Node& node, int card, FaultKind kind);
bool call_has(const Node& node, CallKind call, FaultKind kind);

}  // namespace sim
