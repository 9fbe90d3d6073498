#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "device/readings.hpp"
#include "device/sockets.hpp"

namespace wattlap::amdgpu {

/// The text files of one PCI device.
class DeviceFiles {
 public:
  explicit DeviceFiles(std::string folder);

  const std::string& folder() const { return folder_; }
  const std::string& hwmon() const { return hwmon_; }

  /// Without a number, which depends on the other cards.
  IdentityEntry identity() const;

  /// Reading anything but its identity could wake a suspended card.
  bool suspended() const;

  SlowReadings read_slowly() const;

  /// For a card that has no table that we know. False if it gave nothing.
  bool sample_hwmon(const SlowReadings& slow, CardSample& sample) const;
  std::optional<double> hwmon_power_w() const;

  /// Without the PCIe replays that are in the table.
  ErrorCounts read_errors() const;

 private:
  std::string folder_;
  std::string hwmon_;
  // Kept whole, so that a sample builds no string. Empty for a file that the card lacks.
  std::string status_path_, power_path_, sclk_path_, mclk_path_, hotspot_path_, mem_temperature_path_,
      busy_path_, mem_busy_path_;
};

/// The rows such as "1: 2100Mhz *" that open `text`, by their index. A deep-sleep row, "S:", is passed over.
std::map<int, double> numbered_clocks(std::string_view text);

/// Likewise, those that follow a heading such as "OD_SCLK:".
std::map<int, double> clocks_under(std::string_view heading, std::string_view text);

/// The lowest clock and the limit in force, from pp_od_clk_voltage and pp_dpm_sclk.
std::pair<std::optional<double>, std::optional<double>> parse_clock_range(std::string_view overdrive,
                                                                          std::string_view levels);

}  // namespace wattlap::amdgpu
