#pragma once

#include <mutex>

#include "base/worker.hpp"
#include "cpu/cpu_figures.hpp"
#include "cpu/profile.hpp"
#include "launch/round_part.hpp"

namespace wattlap {

/// A round's `cpu`: RAPL's energy wherever that can be read, and with a model the estimates too.
class RoundCpu final : public RoundPart, Observer {
 public:
  RoundCpu(std::optional<std::string> model_path, Duration interval)
      : model_path_(std::move(model_path)), interval_(interval) {}

  Result<void> prepare(const RoundOutline& round) override;
  LaunchAdditions launch_additions(const Inventory& inventory) override;
  void begin() override;
  void started(pid_t command) override;
  void end() override;
  void add_to(Report& report) const override;
  void complete(Report& report, const std::optional<std::string>& report_path) override;

 private:
  void on_sample(const Sample& sample) override;
  void on_boundary(const Boundary& boundary) override;
  void on_edge() override;
  void take_reading();

  std::optional<std::string> model_path_;
  Duration interval_;
  std::optional<pid_t> attached_to_;
  bool starts_command_ = false;
  std::optional<CpuProfileBuilder> profile_;

  /// While the sensor's thread runs, only that reads the sensor, since reading may take a while.
  std::optional<CpuSensor> sensor_;
  mutable std::mutex mutex_;
  CpuLedger ledger_;
  SensorStatus status_;
  std::optional<pid_t> to_follow_;
  bool ticking_ = false;
  std::optional<Worker> ticker_;
};

}  // namespace wattlap
