#pragma once

#include <optional>
#include <vector>

#include "device/card.hpp"
#include "device/nvml/activity_meter.hpp"
#include "device/nvml/library.hpp"
#include "device/readings.hpp"

namespace wattlap::nvml {

/// One board. Only the sampling thread changes it.
class Gpu {
 public:
  Gpu(const Api& api, int number, Handle handle);

  int number() const { return number_; }
  Handle handle() const { return handle_; }
  Card card() const;

  /// Whether its only power reading is the mean of the last second.
  bool power_lags() const { return power_lags_; }

  /// Before any read.
  void note_lock(double sclk_mhz) { sclk_lock_mhz_ = sclk_mhz; }

  void restart_activity() { activity_.restart(); }
  Result<void> sample(CardSample& sample, Instant now, bool refresh);
  Result<Counters> read_counters(const std::optional<std::pair<unsigned, unsigned>>& slowdown_fields) const;
  std::optional<std::uint64_t> read_energy_uj() const;
  std::optional<double> read_instant_power_w() const;
  SlowReadings read_slowly() const;
  ErrorCounts read_errors() const;
  std::optional<std::vector<ProcessUse>> read_processes() const;

 private:
  bool averages_power() const;
  Result<std::optional<double>> power_w(const FieldValue& instant) const;
  std::optional<Memory> read_memory(Handle handle) const;

  const Api& api_;
  int number_;
  Handle handle_;
  std::vector<Handle> instances_;  ///< Under MIG.
  std::optional<double> sclk_lock_mhz_;
  SlowReadings slow_;
  ActivityMeter activity_;
  bool power_lags_;
};

}  // namespace wattlap::nvml
