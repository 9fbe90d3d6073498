#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/amdgpu/table_file.hpp"
#include "device/amdsmi/output.hpp"

namespace wattlap::amdsmi {

/// What one card's table showed around an amd-smi call, to hold against that call's answer.
class TableCheck {
 public:
  struct Verdict {
    bool compared = false;
    std::optional<std::string> difference;
  };

  /// The first must be read before the call, and the last after it.
  void add(const amdgpu::TableFile& table);
  void add_counters(const Counters& counters, Instant at);

  /// A read of the table failed, so the rest prove nothing.
  void spoil() { spoilt_ = true; }

  Verdict against(const MetricEntry& entry) const;

 private:
  struct Range {
    double low = 0;
    double high = 0;
  };

  static void widen(std::optional<Range>& range, std::optional<double> value);

  bool missed_burst_of(double watts) const;

  std::optional<Range> power_w_;
  std::vector<double> counted_w_;  ///< The mean power between each two reads, by the energy counter.
  Instant energy_moved_;
  std::optional<Range> clock_mhz_;
  std::optional<Counters> first_;
  Counters last_;
  bool spoilt_ = false;
};

}  // namespace wattlap::amdsmi
