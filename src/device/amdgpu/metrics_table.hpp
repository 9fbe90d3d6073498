// The firmware's table, as the driver shows it in gpu_metrics.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace wattlap::amdgpu {

constexpr std::size_t kLargestTable = 4096;

/// The fields that wattlap uses.
enum class TableField {
  hotspot_c,
  mem_c,
  power_w,
  gfx_busy_percent,
  mem_busy_percent,
  energy,  ///< In units of 2^-16 J, on the cards whose counter works.
  system_clock_ns,
  ticks,
  prochot_ticks,
  power_ticks,
  socket_thermal_ticks,
  vr_thermal_ticks,
  hbm_thermal_ticks,
  pcie_megabits_per_sec,
  pcie_replays,
  firmware_time,
  gfxclk_mhz,  ///< One for each XCD.
  pcie_lanes,
  pcie_speed,        ///< In tenths of a GT/s.
  xgmi_link_up,      ///< One for each link.
  xcd_busy_percent,  ///< One for each XCD; before 1.9, of the first partition alone.
  mclk_mhz,
};

constexpr std::size_t kMetricCount = static_cast<std::size_t>(TableField::mclk_mhz) + 1;

/// Where a field lies. A count of 0 means that this version lacks it.
struct Place {
  std::uint16_t offset = 0;
  std::uint16_t width = 0;
  std::uint16_t count = 0;
};

using Layout = std::array<Place, kMetricCount>;

/// A view of the bytes of one table, of version 1.3 to 1.9. It allocates nothing.
class MetricsTable {
 public:
  enum class Verdict { good, unknown_version, too_short, wrong_size, inconsistent };

  Verdict decode(std::span<const std::byte> bytes);

  /// Empty where the version lacks the field, or the firmware left it all ones.
  std::optional<std::uint64_t> get(TableField metric, std::size_t index = 0) const;
  const Place& place(TableField metric) const { return layout_[static_cast<std::size_t>(metric)]; }

 private:
  Verdict walk_descriptors();

  std::span<const std::byte> bytes_;
  Layout layout_{};
};

/// Follows "its gpu_metrics table".
std::string_view describe(MetricsTable::Verdict verdict);

}  // namespace wattlap::amdgpu
