#include "cpu/round_cpu.hpp"

#include "report/side_file.hpp"

namespace wattlap {

Result<void> RoundCpu::prepare(const RoundOutline& round) {
  end();
  std::optional<CpuModel> model;
  if (model_path_) {
    auto loaded = load_cpu_model(*model_path_);
    if (!loaded) return failure_of(loaded);
    model = std::move(*loaded);
  }
  sensor_.emplace(std::move(model), round.cards.source.sysfs_root,
                  model_path_ ? online_cpus() : std::vector<int>());
  if (!model_path_ && !sensor_->rapl()) sensor_.reset();
  starts_command_ = round.program.has_value();
  attached_to_ = round.cards.pid;
  ledger_ = {};
  return {};
}

LaunchAdditions RoundCpu::launch_additions(const Inventory& /*inventory*/) {
  return {.observer = sensor_ ? this : nullptr};
}

void RoundCpu::begin() {
  if (!sensor_) return;
  // Finding the cards took a while, and must not be smeared over the first window.
  CpuReading before = sensor_->read();
  if (model_path_ && (starts_command_ || attached_to_)) {
    sensor_->count_processes(starts_command_);
    if (sensor_->processes()) before.processes.emplace();
  }
  profile_.emplace(before.to, interval_);
  const std::lock_guard lock(mutex_);
  ledger_.add(std::move(before));
  status_ = SensorStatus::of(*sensor_);
  to_follow_ = attached_to_;
  ticker_.emplace(Worker::Pace{interval_, interval_}, [this](const PollFlag& /*cancel*/) { take_reading(); });
  ticking_ = true;
}

void RoundCpu::started(pid_t command) {
  const std::lock_guard lock(mutex_);
  to_follow_ = command;
  if (ticking_ && model_path_) ticker_->restart_ticks();
}

void RoundCpu::take_reading() {
  std::unique_lock lock(mutex_);
  const std::optional<pid_t> newcomer = std::exchange(to_follow_, std::nullopt);
  lock.unlock();
  if (newcomer && sensor_->processes()) sensor_->processes()->follow(*newcomer, Clock::now());
  CpuReading reading = sensor_->read();
  profile_->add(reading);
  lock.lock();
  ledger_.add(std::move(reading));
  status_.caveats = sensor_->caveats();
  if (sensor_->processes()) status_.what_processes_miss = sensor_->processes()->what_is_missed();
}

void RoundCpu::on_sample(const Sample& sample) {
  const std::lock_guard lock(mutex_);
  ledger_.settle(sample.span.began);
}

void RoundCpu::on_boundary(const Boundary& boundary) {
  const std::lock_guard lock(mutex_);
  ledger_.add(boundary);
}

void RoundCpu::on_edge() {
  const std::lock_guard lock(mutex_);
  if (ticking_) ticker_->restart_ticks();
}

void RoundCpu::end() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(ticking_, false)) return;
  lock.unlock();
  ticker_.reset();
  take_reading();
}

void RoundCpu::add_to(Report& report) const {
  if (!sensor_) return;
  std::unique_lock lock(mutex_);
  const std::optional<CpuTally> tally = ledger_.tally();
  const SensorStatus status = status_;
  lock.unlock();
  if (sensor_->rapl()) add_measured_cpu(tally, sensor_->rapl()->has_dram(), report);
  if (!model_path_) return;
  add_estimated_cpu(tally, *sensor_->model(), sensor_->cpus(), status, report);
  report.cpu->estimate->model = model_path_;
  report.cpu->estimate->interval_sec = to_seconds(interval_);
}

void RoundCpu::complete(Report& report, const std::optional<std::string>& report_path) {
  if (!report_path || !model_path_ || !report.cpu->estimate->processes) return;
  const Instant zero{std::chrono::nanoseconds(report.clocks->monotonic_ns)};
  report.cpu->estimate->timeline_file = write_side_file(*report_path, "cpu", profile_->to_csv(zero), report);
}

}  // namespace wattlap
