#pragma once

#include <functional>

#include "device/settings.hpp"

// The amdgpu driver's rules for clock limits, which hold through sysfs and amd-smi alike.
namespace wattlap {

/// One die's clock settings, as either source shows them.
struct AmdClocks {
  std::optional<std::string> level;
  std::optional<ClockLimits> sclk;
  std::optional<double> mclk_most_mhz;

  bool operator==(const AmdClocks&) const = default;
};

/// Adds the settings and the ranges that follow from them. Dies that differ leave them unknown.
void add_amd_clocks(const std::vector<AmdClocks>& dies, CardState& state);

struct AmdClockWriter {
  std::function<Result<void>(const std::string& level)> set_level;
  /// Gets only the ends that are to change.
  std::function<Result<void>(const ClockLimits& sclk, std::optional<double> mclk_most_mhz)> set_limits;
};

/// Takes one die from `now` to `wanted`, in an order that the driver accepts.
Result<void> write_amd_clocks(const Settings& now, const Settings& wanted, const AmdClockWriter& writer);

}  // namespace wattlap
