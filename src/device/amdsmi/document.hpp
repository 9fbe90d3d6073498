#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace wattlap::amdsmi {

/// Finds the first JSON document about GPUs in amd-smi's stdout, and makes `entries` a list of
/// its GPUs, whichever of the three top-level shapes it has. Returns the first line of any text before it.
Result<std::string> find_gpu_entries(std::string_view text, nlohmann::json& entries);

}  // namespace wattlap::amdsmi
