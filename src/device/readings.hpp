// What a source reads. Whatever it did not read is an empty optional: no sentinel gets this far.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace wattlap {

/// A value was read at some unknown moment between these two.
struct ReadSpan {
  Instant began;
  Instant ended;

  Duration length() const { return ended - began; }
  Instant middle() const { return began + length() / 2; }
};

/// The graphics clocks of a card's dies (XCDs), of which some may be asleep.
struct GraphicsClocks {
  int dies_read = 0;
  int dies_awake = 0;
  double awake_sum_mhz = 0;
  std::optional<double> limit_mhz;

  /// A die below its own minimum is asleep.
  void add_die(double clock_mhz, std::optional<double> minimum_mhz, std::optional<double> die_limit_mhz);
  void merge(const GraphicsClocks& other);
  std::optional<double> awake_mean_mhz() const;
};

struct CardSample {
  int gpu = 0;
  std::optional<double> power_w;
  GraphicsClocks sclk;
  std::optional<double> mclk_mhz;
  std::optional<double> gpu_busy_fraction;
  std::optional<double> vram_fraction;
  std::optional<double> hotspot_c;
};

struct Sample {
  ReadSpan span;
  std::vector<CardSample> cards;
};

/// Why firmware holds a clock down. All but the first are thermal.
constexpr std::array<std::string_view, 5> kThrottleCauses{"power", "prochot", "socket_thermal", "vr_thermal",
                                                          "hbm_thermal"};
constexpr std::size_t kPowerCause = 0;

template <typename T>
using PerCause = std::array<T, kThrottleCauses.size()>;

/// What a source knows of a counter that wraps. Without it, a counter that falls is unread.
struct CounterWidth {
  unsigned bits = 0;
  double fastest_per_sec = 0;
};

/// Published readings of MI300A and MI300X show this rate.
constexpr double kAmdTicksPerSec = 1000;

/// A card's running totals.
struct Counters {
  std::optional<std::uint64_t> ticks;
  PerCause<std::optional<std::uint64_t>> limited_ticks;
  std::optional<CounterWidth> tick_width;
  std::optional<double> usual_ticks_per_sec;  ///< Seen on other chips; this one may differ.
  std::optional<std::uint64_t> energy_uj;
};

/// What is read as a window opens or closes.
struct EdgeRead {
  ReadSpan span;  ///< Of the counters.
  std::map<int, Counters> counters;
  std::map<int, double> power_caps_w;
  std::optional<std::string> error;  ///< Why there are no throttle counters; energy may still be there.
  bool timed_out = false;            ///< Some part of the read used up the query timeout.
};

}  // namespace wattlap
