#pragma once

#include <set>

#include "cpu/core_counters.hpp"
#include "cpu/model.hpp"
#include "cpu/process_counters.hpp"
#include "cpu/rapl.hpp"

namespace wattlap {

/// From 10 ms to 3.4 s, which is 100 Hz to 0.3 Hz.
Result<Duration> parse_sensor_interval(std::string_view text);

struct ProcessEnergy {
  pid_t pid = 0;  ///< 0 for those that ended before they were found.
  std::string name;
  double cpu_sec = 0;
  CpuParts parts_j{};
};

double total_of(const CpuParts& parts);

/// What the CPU used between two moments. All but `measured` is an estimate.
struct CpuReading {
  Instant from;
  Instant to;
  RaplEnergy measured;
  std::optional<double> uncore_j;
  std::optional<std::vector<CpuParts>> cores_j;  ///< In the order of the sensor's CPUs.
  std::optional<std::vector<ProcessEnergy>> processes;

  double seconds() const { return to_seconds(to - from); }
  std::optional<double> estimate_j() const;
};

/// What has made the estimates so far less sure.
struct SensorCaveats {
  bool counted_in_turns = false;
  bool went_negative = false;
  std::set<std::string> outside_training;

  std::vector<Warning> warnings() const;
};

/// RAPL, and the proxy sensor that turns counter rates into power. It reads whatever it can of either.
class CpuSensor {
 public:
  CpuSensor(std::optional<CpuModel> model, std::string sysfs_root, std::vector<int> cpus);

  const std::optional<CpuModel>& model() const { return model_; }
  const Result<Rapl>& rapl() const { return rapl_; }
  const Result<CoreCounters>& cores() const { return cores_; }
  Result<ProcessCounters>& processes() { return processes_; }
  const std::vector<int>& cpus() const { return cpus_; }
  const SensorCaveats& caveats() const { return caveats_; }

  /// See ProcessCounters::open.
  void count_processes(bool starts_command);

  /// Since the last call, or since it was made.
  CpuReading read();

 private:
  Result<std::vector<CpuEvent>> find_events();
  std::optional<PowerLaw> present_law();
  CpuParts price(const std::vector<double>& counts, const std::vector<double>& joules_per_event);
  void watch_range(const std::vector<double>& counts, double seconds, bool is_whole_machine);

  std::optional<CpuModel> model_;
  std::string sysfs_root_;
  std::vector<int> cpus_;
  std::vector<double> units_;  ///< What turns each event's count into its predictor's.
  std::vector<std::size_t> parts_;
  Result<std::vector<CpuEvent>> events_;
  Result<Rapl> rapl_;
  Result<CoreCounters> cores_;
  Result<ProcessCounters> processes_ = fail("there is no command");
  Instant last_read_ = Clock::now();
  SensorCaveats caveats_;
  std::vector<double> smooth_rates_;
  std::vector<double> recent_counts_;
  double recent_sec_ = 0;
};

}  // namespace wattlap
