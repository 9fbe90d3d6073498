#pragma once

#include <array>
#include <string_view>

namespace wattlap::amdsmi {

struct LevelName {
  std::string_view driver;
  std::string_view tool;
};

/// The performance levels that amd-smi has another word for than the driver.
constexpr std::array<LevelName, 5> kLevelNames{{{"perf_determinism", "determinism"},
                                                {"profile_standard", "stable_std"},
                                                {"profile_peak", "stable_peak"},
                                                {"profile_min_sclk", "stable_min_sclk"},
                                                {"profile_min_mclk", "stable_min_mclk"}}};

}  // namespace wattlap::amdsmi
