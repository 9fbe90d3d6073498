#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "node.hpp"

namespace sim {

constexpr const char* kFaultHelp =
    "KIND[:TARGET][@FROM[-UNTIL]], in seconds from now. Of calls (TARGET is sample, counters, list, static "
    "or set): hang, garbage, truncate, endless, fail, error, banner. Of cards (TARGET is a card): lost, "
    "unread, reset, stall, frozen-energy, suspend, bad-table, new-table, moved-power, moved-clock, "
    "moved-ticks, moved-energy, refuse-set, ignore-set, disobey-clock, "
    "no-rights, ecc, uncorrectable, replay";

/// Adds "KIND[:TARGET][@FROM[-UNTIL]]", with its times counted from now. "clear" ends all faults.
/// Throws std::invalid_argument.
void add_fault(Node& node, const std::string& text, std::optional<double> refused_value);

bool card_has(const Node& node, int card, FaultKind kind);
/// Whether a refuse-set fault meets a request for these watts or megahertz.
bool card_refuses(const Node& node, int card, std::initializer_list<double> values);
bool call_has(const Node& node, CallKind call, FaultKind kind);

}  // namespace sim
