// From a round's CPU sums to the `cpu` of its report.
#pragma once

#include "cpu/ledger.hpp"

namespace wattlap {

/// Without a tally, the figures are null.
void add_measured_cpu(const std::optional<CpuTally>& tally, bool has_dram, Report& report);

/// What is known of a sensor, apart from its readings.
struct SensorStatus {
  std::optional<std::string> rapl_trouble;
  std::optional<std::string> cores_trouble;
  std::optional<std::string> processes_trouble;
  std::optional<std::string> what_processes_miss;
  bool lacks_kernel = false;
  SensorCaveats caveats;

  static SensorStatus of(CpuSensor& sensor);
};

/// Call it after add_measured_cpu, if there is RAPL, since the estimate is held against that.
void add_estimated_cpu(const std::optional<CpuTally>& tally, const CpuModel& model,
                       const std::vector<int>& cpus, const SensorStatus& status, Report& report);

}  // namespace wattlap
