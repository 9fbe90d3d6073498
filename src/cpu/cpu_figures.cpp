#include "cpu/cpu_figures.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

constexpr int kCpuEnergyDecimals = 6;

template <typename T>
std::optional<std::string> trouble_with(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().message);
}

void add_processes(const std::map<pid_t, ProcessEnergy>& processes, const CpuModel& model,
                   CpuEstimateReport& estimate) {
  CpuParts parts{};
  double command_j = 0;
  auto& listed = estimate.processes.emplace();
  for (const auto& [pid, process] : processes) {
    const double joules = round_to(total_of(process.parts_j), kCpuEnergyDecimals);
    listed.push_back({pid == 0 ? std::nullopt : std::optional(pid), pid == 0 ? "(others)" : process.name,
                      round_to(process.cpu_sec, 6), joules});
    command_j += joules;
    for (std::size_t part = 0; part < parts.size(); ++part) parts.at(part) += process.parts_j.at(part);
  }
  std::stable_sort(listed.begin(), listed.end(),
                   [](const auto& a, const auto& b) { return a.energy_j > b.energy_j; });
  estimate.command_j = round_to(command_j, kCpuEnergyDecimals);
  for (const Predictor& predictor : model.predictors) {
    const std::size_t part = part_of_predictor(predictor.name);
    estimate.breakdown_j[std::string(kCpuParts.at(part))] = round_to(parts.at(part), kCpuEnergyDecimals);
  }
}

void add_cores(const CpuTally& tally, const std::vector<int>& cpus, CpuEstimateReport& estimate) {
  double sum = 0;
  for (std::size_t core = 0; core < tally.cores_j->size(); ++core)
    sum += *(estimate.cores_j[cpus[core]] = round_to((*tally.cores_j)[core], kCpuEnergyDecimals));
  if (estimate.uncore_j) estimate.energy_j = round_to(sum + *estimate.uncore_j, kCpuEnergyDecimals);
}

void explain_gaps(const CpuEstimateReport& estimate, const SensorStatus& status, Report& report) {
  const std::string unsettled = "a counter went unread, or no window was measured";
  if (estimate.cores_j.empty() && !estimate.processes && status.cores_trouble) {
    add_warning(
        report, Warn::cpu_estimate_unread, {},
        "there is no estimate of CPU power: " +
            (report.command.empty() ? *status.cores_trouble : status.processes_trouble.value_or(unsettled)));
    return;
  }
  if (estimate.cores_j.empty())
    add_warning(report, Warn::cpu_estimate_unread, {},
                "the cores have no estimate: " + status.cores_trouble.value_or(unsettled));
  if (!estimate.processes && !report.command.empty()) {
    add_warning(report, Warn::cpu_estimate_unread, {},
                "the processes have no estimate: " + status.processes_trouble.value_or(unsettled));
  }
  if (!estimate.cores_j.empty() && !estimate.uncore_j)
    add_warning(report, Warn::cpu_estimate_unread, {},
                "there is no estimate of the total, since the model's intercept is negative");
  if (estimate.processes && status.what_processes_miss) {
    add_warning(report, Warn::cpu_processes_partial, {}, *status.what_processes_miss);
  }
}

void explain_caveats(const CpuModel& model, const SensorStatus& status, Report& report) {
  const CpuEstimateReport& estimate = *report.cpu->estimate;
  for (Warning& warning : status.caveats.warnings()) report.warnings.push_back(std::move(warning));
  if (estimate.processes && status.lacks_kernel) {
    add_warning(
        report, Warn::cpu_processes_partial, {},
        "the processes' events in the kernel are not counted; set kernel.perf_event_paranoid to 1 or less");
  }
  if (estimate.model_error && model.reference == "meter") {
    add_warning(report, Warn::cpu_other_reference, {},
                "the CPU model was fitted to an outside meter, so its error against RAPL includes all else "
                "that the meter saw");
  }
}

}  // namespace

SensorStatus SensorStatus::of(CpuSensor& sensor) {
  const auto& processes = sensor.processes();
  return {trouble_with(sensor.rapl()),
          trouble_with(sensor.cores()),
          trouble_with(processes),
          processes ? processes->what_is_missed() : std::nullopt,
          processes && processes->lacks_kernel(),
          sensor.caveats()};
}

void add_measured_cpu(const std::optional<CpuTally>& tally, bool has_dram, Report& report) {
  CpuReport& cpu = report.cpu.emplace();
  if (tally && tally->still_packages == 0)
    cpu.package_j = round_to(tally->package_j.value(), kCpuEnergyDecimals);
  if (tally && tally->still_drams == 0) cpu.dram_j = round_to(tally->dram_j.value(), kCpuEnergyDecimals);
  if (cpu.package_j && (cpu.dram_j || !has_dram)) {
    cpu.energy_j = round_to(*cpu.package_j + cpu.dram_j.value_or(0), kCpuEnergyDecimals);
    cpu.avg_power_w = round_to(*cpu.energy_j / tally->covered_sec, 2);
  } else if (report.measured_sec > 0.0) {
    add_warning(
        report, Warn::cpu_energy_unread, {},
        fmt::format("the CPU's {} energy is null: its RAPL counter stood still, was reset, or went unread",
                    cpu.package_j ? "DRAM" : "package"));
  }
}

void add_estimated_cpu(const std::optional<CpuTally>& tally, const CpuModel& model,
                       const std::vector<int>& cpus, const SensorStatus& status, Report& report) {
  if (!report.cpu) report.cpu.emplace();
  CpuEstimateReport& estimate = report.cpu->estimate.emplace();
  for (const Predictor& predictor : model.predictors) estimate.predictors.push_back(predictor.name);
  if (model.validation) estimate.left_out_error = round_to(model.validation->mean_error, 6);
  estimate.multiplexed = status.caveats.counted_in_turns;
  // Its known error holds only within what it was trained on, and only with all that it depends on.
  if (!status.caveats.outside_training.empty()) {
    const Warning cause = status.caveats.warnings().front();
    add_warning(report, cause.code, {}, "the CPU's estimate is null, because " + cause.message);
    return;
  }
  if (status.cores_trouble && model.has_root_terms()) {
    add_warning(report, Warn::cpu_estimate_unread, {},
                "there is no estimate of CPU power, since the model needs the whole machine's load: " +
                    *status.cores_trouble);
    return;
  }
  if (tally && tally->covered_sec > 0) {
    estimate.uncore_j = round_to(tally->uncore_j.value(), kCpuEnergyDecimals);
    if (tally->cores_j) add_cores(*tally, cpus, estimate);
    if (tally->processes) add_processes(*tally->processes, model, estimate);
  }
  if (estimate.energy_j && report.cpu->energy_j)
    estimate.model_error = round_to(std::abs(*estimate.energy_j / *report.cpu->energy_j - 1), 6);
  if (status.rapl_trouble && estimate.energy_j)
    add_warning(report, Warn::cpu_energy_unread, {},
                "the CPU's estimate is not checked: " + *status.rapl_trouble);
  explain_gaps(estimate, status, report);
  explain_caveats(model, status, report);
}

}  // namespace wattlap
