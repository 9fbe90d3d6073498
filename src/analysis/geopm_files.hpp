// The two JSON files of GEOPM's gpu_activity agent. Every error names its file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace wattlap {

/// The efficient frequency in a ConstConfig file; an entry for `host` overrides the plain one.
/// Nothing if the file has neither.
Result<std::optional<double>> read_efficient_clock_mhz(const std::string& path, const std::string& host);

/// GPU_PHI from an agent policy, from 0 to 1. Nothing, which means the default, if it is absent or NAN.
Result<std::optional<double>> read_policy_phi(const std::string& path);

struct ConstConfigUpdate {
  std::string text;
  std::vector<std::string> overriding_hosts;  ///< Their own entries stay, and win over the new one.
};

/// What the ConstConfig file at `path` should hold to have this efficient frequency, with its other keys
/// in their order. The file need not exist, and is not changed.
Result<ConstConfigUpdate> const_config_with(const std::string& path, double efficient_clock_mhz);

}  // namespace wattlap
