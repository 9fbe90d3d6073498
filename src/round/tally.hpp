// The sums that the recorder keeps, and from which every figure of the report is worked out.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/phase.hpp"
#include "report/report.hpp"
#include "round/series.hpp"
#include "round/work_ledger.hpp"

namespace wattlap {

template <typename T>
using PerPhase = std::array<T, kPhaseNames.size()>;

/// A stretch in which the benchmark may not have been doing what its phase says: it was stopped, or marks
/// were lost.
struct Gap {
  Instant from;
  Instant to;
  Warning cause;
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

  Summary impossible_power_w;
  bool gave_ticks = false;  ///< At any edge at all.
  PerCause<bool> gave_cause{};
  bool gave_energy = false;

  Summary power_cap_w;
  std::int64_t edges_with_cap = 0;
  std::optional<double> closing_vram_fraction;  ///< The highest. Samples may not have caught up with it.

  const Series& measured_power_w() const { return power_w[index_of(Phase::measured)]; }
};

struct NodeTally {
  bool limited = false;
  Series power_w;
  Summary limit_w;
  RunningIntegral held;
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

  std::vector<WindowTally> windows;  ///< Those past the list are summed into one more.
  RoundWork work;
  std::vector<Warning> doubts;  ///< Why some windows' lengths are not known.

  std::map<int, CardTally> cards;  ///< Every card that answered, in scope or not.
  NodeTally node;
  ErrorTally sample_errors;
  ErrorTally counter_errors;

  double measured_sec() const { return phase_sec[index_of(Phase::measured)].value_or(0); }

  void add_gap(const Gap& gap) {
    for (WindowTally& window : windows) {
      const double overlap_sec = to_seconds(std::min(gap.to, window.end) - std::max(gap.from, window.start));
      if (overlap_sec <= 0) continue;
      window.doubtful_sec += overlap_sec;
      if (!window.time_is_known()) explain_doubt(gap.cause);
    }
  }

  void explain_doubt(const Warning& cause) {
    const auto is_same = [&](const Warning& other) { return other.code == cause.code; };
    if (std::none_of(doubts.begin(), doubts.end(), is_same)) doubts.push_back(cause);
  }
};

}  // namespace wattlap
