// The table of readings: what each is called, and where it goes.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "device/readings.hpp"

namespace wattlap {

struct Metric {
  /// Where a reading goes, as a sum of these.
  enum Use : unsigned {
    kInStats = 1,  ///< The report's `stats`. Power, the clock and activity have rules of their own there.
    kInSamplesFile = 2,
    kInWatch = 4,        ///< `watch`'s CSV and JSON, and so the daemon's cache.
    kHighestOfParts = 8  ///< A partitioned card has the highest of its partitions' readings.
  };

  /// A series for an exporter, whose unit may differ. With no name there is none.
  struct Export {
    std::string_view name;
    double factor = 1;
    std::string_view label;
    std::string_view help;  ///< Of its family, in the first row that has it.
  };

  std::string_view name;  ///< It ends in its unit. Fields and columns have this name.
  std::optional<double> CardSample::*member = nullptr;
  int decimals = 0;
  unsigned uses = 0;
  Export prometheus{};
  Export collectd{};  ///< A type of collectd's types.db, and an instance.
  std::optional<double> (*derive)(const CardSample&) = nullptr;  ///< For one that is no member.

  std::optional<double> in(const CardSample& sample) const {
    return derive != nullptr ? derive(sample) : sample.*member;
  }
};

// Columns come in this order, and users count them, so a new row goes last.
// clang-format off
inline constexpr std::array kMetrics{
    Metric{"power_w", &CardSample::power_w, 2, Metric::kInSamplesFile | Metric::kInWatch,
           {"wattlap_gpu_power_watts", 1, "", "Power drawn."}, {"power-draw"}},
    Metric{"power_cap_w", &CardSample::power_cap_w, 3, Metric::kInWatch,
           {"wattlap_gpu_power_cap_watts", 1, "", "The power cap in force."}, {"power-cap"}},
    Metric{"sclk_mhz", nullptr, 1, Metric::kInSamplesFile | Metric::kInWatch,
           {"wattlap_gpu_clock_hertz", 1e6, R"(clock="graphics")",
            "The clock now. A graphics clock that is asleep is absent."},
           {"frequency-graphics", 1e6}, [](const CardSample& card) { return card.sclk.awake_mean_mhz(); }},
    Metric{"sclk_max_mhz", nullptr, 1, Metric::kInSamplesFile | Metric::kInWatch,
           {"wattlap_gpu_clock_limit_hertz", 1e6, R"(clock="graphics")", "The clock limit in force."},
           {"frequency-graphics_limit", 1e6}, [](const CardSample& card) { return card.sclk.limit_mhz; }},
    Metric{"mclk_mhz", &CardSample::mclk_mhz, 1, Metric::kInStats | Metric::kInSamplesFile,
           {"wattlap_gpu_clock_hertz", 1e6, R"(clock="memory")"}},
    Metric{"gpu_busy_fraction", &CardSample::gpu_busy_fraction, 4,
           Metric::kInSamplesFile | Metric::kInWatch | Metric::kHighestOfParts,
           {"wattlap_gpu_utilization_ratio", 1, "", "The share of time in which a kernel ran."},
           {"percent-busy", 100}},
    Metric{"mem_busy_fraction", &CardSample::mem_busy_fraction, 4, Metric::kInStats | Metric::kHighestOfParts,
           {"wattlap_gpu_memory_utilization_ratio", 1, "", "The share of time in which memory was accessed."}},
    Metric{"sm_activity_fraction", &CardSample::sm_activity_fraction, 4, Metric::kInStats},
    Metric{"vram_bytes", &CardSample::vram_bytes, 0, Metric::kInStats | Metric::kHighestOfParts,
           {"wattlap_gpu_memory_used_bytes", 1, "", "VRAM in use."}},
    Metric{"vram_fraction", &CardSample::vram_fraction, 4,
           Metric::kInSamplesFile | Metric::kInWatch | Metric::kHighestOfParts,
           {"wattlap_gpu_memory_used_ratio", 1, "", "VRAM in use, as a share of all."}, {"percent-vram", 100}},
    Metric{"hotspot_c", &CardSample::hotspot_c, 1,
           Metric::kInStats | Metric::kInSamplesFile | Metric::kInWatch | Metric::kHighestOfParts,
           {"wattlap_gpu_temperature_celsius", 1, R"(sensor="hotspot")", "Temperature."},
           {"temperature-hotspot"}},
    Metric{"mem_c", &CardSample::mem_c, 1, Metric::kInStats | Metric::kInSamplesFile | Metric::kHighestOfParts,
           {"wattlap_gpu_temperature_celsius", 1, R"(sensor="memory")"}},
    Metric{"pcie_bytes_per_sec", &CardSample::pcie_bytes_per_sec, 0, Metric::kInStats},
};
// clang-format on

/// The rows that have this use.
template <Metric::Use kUse>
inline constexpr auto kMetricsFor = [] {
  constexpr auto kCount = std::count_if(kMetrics.begin(), kMetrics.end(),
                                        [](const Metric& row) { return (row.uses & kUse) != 0; });
  std::array<Metric, kCount> rows{};
  std::copy_if(kMetrics.begin(), kMetrics.end(), rows.begin(),
               [](const Metric& row) { return (row.uses & kUse) != 0; });
  return rows;
}();

}  // namespace wattlap
