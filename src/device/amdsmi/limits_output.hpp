#pragma once

#include "device/amd_clocks.hpp"
#include "device/amdsmi/output.hpp"

// What amd-smi prints about settings.
namespace wattlap::amdsmi {

/// One entry of `static --limit` or of `metric --clock --perf-level`. The other's part is unread.
struct LimitsEntry {
  int gpu = 0;
  std::optional<double> power_cap_w;
  Range cap_range;
  AmdClocks clocks;
};

Result<Output<LimitsEntry>> parse_limits(std::string_view text);

/// What `set` or `reset` said, in a line.
std::string change_sentence(std::string_view output, std::string_view errors);

}  // namespace wattlap::amdsmi
