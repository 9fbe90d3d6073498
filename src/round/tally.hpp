// The sums that the recorder keeps, and from which every figure of the report is worked out.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/phase.hpp"
#include "round/counter_sum.hpp"
#include "round/series.hpp"
#include "round/stall_watch.hpp"

namespace wattlap {

constexpr std::size_t kMostWindowsListed = 1000;

template <typename T>
using PerPhase = std::array<T, kPhaseNames.size()>;

/// How far counter reads can lie from the edges that they stand for.
struct EdgeSlack {
  double outside_sec = 0;  ///< Time outside the window that the counters may include.
  double missed_sec = 0;   ///< Time inside it that they may lack.
  double farthest_sec = 0;

  EdgeSlack& operator+=(const EdgeSlack& other) {
    outside_sec += other.outside_sec;
    missed_sec += other.missed_sec;
    farthest_sec += other.farthest_sec;
    return *this;
  }
};

/// One card in one listed window.
struct CardWindow {
  std::optional<double> power_share;
  std::optional<std::uint64_t> energy_uj;
  double integrated_j = 0;
  std::int64_t samples = 0;
  double longest_gap_sec = 0;
};

struct WindowTally {
  std::optional<std::string> name;
  Instant start;
  double time_sec = 0;
  std::optional<EdgeSlack> slack;
  std::map<int, CardWindow> cards;
};

/// A sampled quantity that is kept only for the report's `stats`.
struct PlainStat {
  std::string_view name;
  std::optional<double> CardSample::*reading;
  int decimals = 0;
};

constexpr std::array<PlainStat, 7> kPlainStats{
    {{"mclk_mhz", &CardSample::mclk_mhz, 1},
     {"mem_busy_fraction", &CardSample::mem_busy_fraction, 4},
     {"sm_activity_fraction", &CardSample::sm_activity_fraction, 4},
     {"hotspot_c", &CardSample::hotspot_c, 1},
     {"mem_c", &CardSample::mem_c, 1},
     {"pcie_bytes_per_sec", &CardSample::pcie_bytes_per_sec, 0},
     {"vram_bytes", &CardSample::vram_bytes, 0}}};

/// A series' time is the time spent in its phase so far, so that what lies between windows is no gap.
struct CardTally {
  PerPhase<Series> power_w;
  Series sclk_mhz;  ///< A sample that finds every die asleep adds no value, yet leaves no gap.
  Summary sclk_limit_mhz;
  Series vram_fraction;
  Series gpu_busy_fraction;
  std::array<Series, kPlainStats.size()> plain_stats;
  Trend hotspot_c;
  ActiveRegion active_region;

  PowerIntegral open_window;
  StallWatch stalls;  ///< In the open window.
  double integrated_j = 0;
  double integrated_sec = 0;  ///< The windows that had a sample.

  PerCause<CounterSum> limited_ticks;
  CounterSum ticks;
  CounterSum energy_uj;
  bool gave_ticks = false;  ///< At any edge at all.
  PerCause<bool> gave_cause{};
  bool gave_energy = false;
  bool energy_stalled = false;
  bool ticks_are_host_time = false;
  bool ticks_doubted = false;  ///< They were too few for the time, but this chip may just tick slowly.

  Summary power_cap_w;
  std::int64_t edges_with_cap = 0;
  std::optional<double> closing_vram_fraction;  ///< The highest. Samples may not have caught up with it.

  const Series& measured_power_w() const { return power_w[index_of(Phase::measured)]; }
};

struct NodeTally {
  bool limited = false;
  Series power_w;
  Summary limit_w;
  std::int64_t samples_held = 0;
  std::int64_t errors = 0;
};

struct ErrorTally {
  std::int64_t count = 0;
  std::optional<std::string> last;

  void add(const std::string& message) {
    ++count;
    last = message;
  }
};

struct RoundTally {
  std::optional<Instant> began;               ///< Time 0 of the active regions.
  PerPhase<std::optional<double>> phase_sec;  ///< Empty for a phase that was never entered.
  std::int64_t samples_read = 0;              ///< In any phase.
  std::int64_t measured_samples = 0;
  double unsampled_sec = 0;  ///< Windows that held no sample at all.
  PerPhase<bool>
      samples_lost{};  ///< Some of the phase went by before the recorder was rebuilt from its boundaries.
  bool ended_measuring = false;
  TypicalDuration read_time;

  std::int64_t windows_total = 0;
  std::int64_t windows_with_counters = 0;  ///< Those whose two reads both gave something.
  EdgeSlack slack;
  std::vector<WindowTally> windows;

  std::map<int, CardTally> cards;  ///< Every card that answered, in scope or not.
  NodeTally node;
  ErrorTally sample_errors;
  ErrorTally counter_errors;

  double measured_sec() const { return phase_sec[index_of(Phase::measured)].value_or(0); }
};

}  // namespace wattlap
