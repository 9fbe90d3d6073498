#include "cpu/calibration.hpp"

#include <algorithm>

#include "base/capture.hpp"
#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "cpu/calibration_plan.hpp"
#include "cpu/core_counters.hpp"
#include "cpu/rapl.hpp"
#include "cpu/training_table.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeBetweenMeterReads = std::chrono::milliseconds(200);
constexpr Duration kTimeForMeter = std::chrono::seconds(10);

/// The events of the whole machine, or else of this process's own threads.
class RateMeter {
 public:
  static Result<RateMeter> open(const std::vector<std::string>& names, bool own_threads) {
    RateMeter meter;
    std::vector<CpuEvent> events;
    for (const std::string& name : names) {
      const auto event = find_event(name);
      if (!event) return failure_of(event);
      events.push_back(*event);
    }
    meter.names_ = names;
    if (own_threads) {
      return CounterSet::open(events, {.thread = 0, .reach = CounterTarget::Reach::later_threads})
          .map([&](CounterSet set) {
            meter.own_ = std::move(set);
            return std::move(meter);
          });
    }
    return CoreCounters::open(events, online_cpus()).map([&](CoreCounters cores) {
      meter.cores_ = std::move(cores);
      return std::move(meter);
    });
  }

  const std::vector<std::string>& names() const { return names_; }

  /// Each second, since the last call.
  std::optional<std::vector<double>> read() {
    const Instant now = Clock::now();
    const double seconds = to_seconds(now - std::exchange(last_read_, now));
    std::vector<double> rates(names_.size());
    bool in_turns = false;
    if (own_ && !own_->add_to(rates, in_turns)) return std::nullopt;
    const auto cores = cores_ ? cores_->read(in_turns) : std::vector<std::vector<double>>();
    if (!cores) return std::nullopt;
    for (std::size_t index = 0; index < rates.size(); ++index) {
      for (const std::vector<double>& counts : *cores) rates[index] += counts[index];
      rates[index] *=
          (names_[index] == kCpuBusyPercent ? 100 / static_cast<double>(online_cpus().size()) : 1) / seconds;
    }
    return rates;
  }

 private:
  std::vector<std::string> names_;
  std::optional<CoreCounters> cores_;
  std::optional<CounterSet> own_;
  Instant last_read_;
};

/// Counts the whole machine if it may.
Result<RateMeter> open_widest(const std::vector<std::string>& names, bool own_threads) {
  auto wide = RateMeter::open(names, own_threads);
  if (wide || own_threads) return wide;
  auto own = RateMeter::open(names, true);
  if (own)
    log::warning("only the benchmarks' own threads are counted, so keep the machine quiet: " +
                 wide.error().message);
  return own;
}

Result<RateMeter> open_rate_meter(const CalibrationOptions& options) {
  if (!options.predictors.empty()) return open_widest(options.predictors, options.own_threads);
  // With instructions, cycles span nearly the same as stalls.
  std::vector<std::string> names{"instructions", find_event("stalled_cycles") ? "stalled_cycles" : "cycles",
                                 "llc_misses"};
  const auto floating_point = find_event("fp_ops");
  if (floating_point) names.emplace_back("fp_ops");
  auto counters = open_widest(names, options.own_threads);
  if (counters && !floating_point)
    log::warning("the model will lack floating point: " + floating_point.error().message);
  if (counters) return counters;
  log::warning("the model will go by CPU time alone: " + counters.error().message);
  return RateMeter::open({std::string(kCpuTime)}, options.own_threads);
}

Result<double> ask_meter(const std::string& command) {
  const Capture run = capture({"/bin/sh", "-c", command}, {kTimeForMeter, 65536}, PollFlag());
  if (run.end != Capture::End::exited)
    return fail("--meter-command must print one reading and end within 10 s");
  if (run.status.code != 0)
    return fail("--meter-command failed with status {}: {}", run.status.code,
                shortened(valid_utf8(trim(run.errors)), 200));
  std::string_view text = trim(run.output);
  if (text.ends_with('W')) text = trim(text.substr(0, text.size() - 1));
  const auto watts = parse_number(text);
  if (watts > 0.0) return *watts;
  return fail("--meter-command printed '{}', which is not a number of watts above 0",
              shortened(valid_utf8(trim(run.output)), 60));
}

/// The mean power until `end`. It stops early at a signal.
class PowerReference {
 public:
  static Result<PowerReference> open(const CalibrationOptions& options) {
    PowerReference reference;
    reference.command_ = options.meter_command;
    if (options.meter_command)
      return ask_meter(*options.meter_command).map([&](double) { return std::move(reference); });
    auto rapl = Rapl::open(options.sysfs_root);
    if (!rapl) return fail("{}; or name an outside meter with --meter-command", rapl.error().message);
    reference.rapl_ = std::move(*rapl);
    return reference;
  }

  Result<double> mean_until(Instant end, const SignalInbox& signals) {
    const Instant began = Clock::now();
    if (rapl_) rapl_->read(began);
    double sum = 0;
    int readings = 0;
    for (bool going = true; going; ++readings) {
      const Instant next = std::min(Clock::now() + kTimeBetweenMeterReads, end);
      if (rapl_) signals.pause_until(next);
      auto reading = rapl_ ? read_joules() : ask_meter(*command_);
      if (!reading) return reading;
      sum += *reading;
      going = signals.pause_until(next) && Clock::now() < end;
    }
    if (rapl_ && still_packages_ != 0)
      return fail("RAPL's counters stand still; name an outside meter with --meter-command");
    return sum / (rapl_ ? to_seconds(Clock::now() - began) : readings);
  }

 private:
  Result<double> read_joules() {
    const RaplEnergy energy = rapl_->read(Clock::now());
    if (!energy.package_j || (rapl_->has_dram() && !energy.dram_j))
      return fail("a RAPL counter was reset, or went unread");
    still_packages_ &= energy.still_packages;
    return *energy.package_j + energy.dram_j.value_or(0);
  }

  std::optional<std::string> command_;
  std::optional<Rapl> rapl_;
  std::uint64_t still_packages_ = UINT64_MAX;
};

}  // namespace

Result<void> calibrate(const CalibrationOptions& options, const OutputFile& table_file,
                       const SignalInbox& signals) {
  const auto unanswered = [](const auto& result) { return fail(kNoAnswer, "{}", result.error().message); };
  auto reference = PowerReference::open(options);
  if (!reference) return unanswered(reference);
  auto counters = open_rate_meter(options);
  if (!counters) return unanswered(counters);
  TrainingTable table{.cpu = cpu_identity(), .reference = options.meter_command ? "meter" : "rapl"};
  for (const std::string& name : counters->names()) table.columns.push_back({name});

  const Topology topology = Topology::read(options.sysfs_root);
  const std::vector<CalibrationStep> steps = plan_calibration(topology);
  for (const CalibrationStep& step : steps) {
    const StressRun run(step.plan, topology);
    if (!run.is_whole()) return fail("the {} benchmark could not be pinned, or got no memory", step.workload);
    signals.pause_until(Clock::now() + options.settle_time);
    counters->read();
    const auto watts = reference->mean_until(Clock::now() + options.step_time, signals);
    const auto rates = counters->read();
    if (signals.asked_to_stop_by()) return {};
    if (!watts) return unanswered(watts);
    if (!rates) return fail(kNoAnswer, "a counter never got a register; is a profiler running?");

    table.workloads.push_back(step.workload);
    table.power_w.push_back(*watts);
    for (std::size_t index = 0; index < rates->size(); ++index)
      table.columns[index].rates.push_back((*rates)[index]);
    if (auto saved = table_file.write(to_csv(table), false); !saved) return saved;
    const auto steps_left = static_cast<double>(steps.size() - table.workloads.size());
    log::note(fmt::format("{} of {}: {} on {}, {:.1f} W; {:.0f} s left", table.workloads.size(), steps.size(),
                          step.workload, counted(step.plan.size(), "CPU"), *watts,
                          steps_left * to_seconds(options.step_time + options.settle_time)));
  }
  return {};
}

}  // namespace wattlap
