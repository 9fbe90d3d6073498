// The driver's rules for changing a card's settings, which all three faces share.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "node.hpp"

namespace sim {

enum class Outcome { done, invalid, refused, no_rights, lost };

Settings factory_settings(const CardType& type);
std::optional<Level> level_named(std::string_view name);
const char* name_of(Level level);

/// Keeps `highest_cap_sum_w` up to date.
void note_caps(Node& node);

/// Whether the caller may change this card at all.
Outcome may_change(const Node& node, int card);

/// Lets `edit` change a card's settings, unless a fault stands in its way or it returns false.
/// `values` are the watts or megahertz asked for, which a refuse-set fault may name.
Outcome change_settings(Node& node, int card, std::initializer_list<double> values,
                        const std::function<bool(Settings&)>& edit);

/// Sets a limit on every die at once, with no staging.
void limit_all_dies(Settings& settings, double ClockLimits::*limit, double mhz);

// What amdgpu does with a write to each of its files.
Outcome set_cap(Node& node, int card, double watts);
Outcome set_level(Node& node, const Device& device, Level level);
Outcome stage_limit(Node& node, const Device& device, double ClockLimits::*limit, double mhz);
Outcome stage_factory_limits(Node& node, const Device& device);
Outcome commit_limits(Node& node, const Device& device);

}  // namespace sim
