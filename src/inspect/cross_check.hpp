#pragma once

#include <optional>

#include "device/sources.hpp"
#include "inspect/examination.hpp"

namespace wattlap {

/// Reads `slow` once, and `quick` before, during and after. The cards may be at work, so each of the
/// slow source's values need only lie within what the quick one saw. Nothing if they are two vendors' and
/// share no card.
std::optional<CrossCheck> cross_check(OpenSource& slow, OpenSource& quick);

}  // namespace wattlap
