#include "device/amd_clocks.hpp"

#include <algorithm>

namespace wattlap {
namespace {

bool takes_limits(const std::optional<std::string>& level) {
  return level == "manual" || level == "perf_determinism";
}

}  // namespace

void add_amd_clocks(const std::vector<AmdClocks>& dies, CardState& state) {
  const AmdClocks& clocks = dies.front();
  // Without one level and one set of limits to go back to, the card could not be left as it was found.
  if (!clocks.level || std::count(dies.begin(), dies.end(), clocks) != std::ssize(dies)) return;
  state.settings.clock_level = clocks.level;
  const auto top = [&](std::optional<double> limit) {
    return takes_limits(clocks.level) ? std::nullopt : limit;
  };
  if (clocks.sclk && clocks.sclk->most_mhz) {
    state.settings.sclk = clocks.sclk;
    // Nobody has set the minimum, and some cards show their live clock in its place.
    if (!takes_limits(clocks.level)) state.settings.sclk->least_mhz.reset();
    // The driver refuses a limit that equals the minimum.
    state.sclk_mhz = {clocks.sclk->least_mhz.value_or(0) + 1, top(clocks.sclk->most_mhz)};
  }
  if (clocks.mclk_most_mhz) {
    state.settings.mclk = {.most_mhz = clocks.mclk_most_mhz};
    state.mclk_mhz = {1, top(clocks.mclk_most_mhz)};
  }
}

Result<void> write_amd_clocks(const Settings& now, const Settings& wanted, const AmdClockWriter& writer) {
  if (!wanted.clock_level) return {};
  const bool new_level = wanted.clock_level != now.clock_level;
  const bool level_first = takes_limits(wanted.clock_level);
  if (new_level && level_first) {
    if (auto set = writer.set_level(*wanted.clock_level); !set) return set;
  }

  // Entering a level may reset the upper limits, so those are then written whatever they were.
  const auto changed = [&](std::optional<ClockLimits> Settings::*clock,
                           std::optional<double> ClockLimits::*end, bool anyway) {
    const std::optional<double> to = (wanted.*clock).value_or(ClockLimits{}).*end;
    return anyway || to != (now.*clock).value_or(ClockLimits{}).*end ? to : std::nullopt;
  };
  const bool entered = new_level && level_first;
  const ClockLimits sclk{changed(&Settings::sclk, &ClockLimits::least_mhz, false),
                         changed(&Settings::sclk, &ClockLimits::most_mhz, entered)};
  const auto mclk = changed(&Settings::mclk, &ClockLimits::most_mhz, entered);

  // On the way back to "auto" the limits go first, since not every card drops them with the level.
  Result<void> limits;
  if ((level_first || !now.clock_level || takes_limits(now.clock_level)) && (sclk != ClockLimits{} || mclk))
    limits = writer.set_limits(sclk, mclk);
  return new_level && !level_first ? writer.set_level(*wanted.clock_level) : limits;
}

}  // namespace wattlap
