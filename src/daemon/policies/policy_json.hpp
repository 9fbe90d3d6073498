#pragma once

#include "guardian/json.hpp"
#include "health/policy.hpp"

// For source files alone: it brings in the JSON library.
namespace wattlap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Policy, name, condition, above, for_sec, within_sec, clear_after_sec, gpus,
                                   lower_cap_w, command, diag_level, timeout_sec)

}  // namespace wattlap
