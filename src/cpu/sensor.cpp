#include "cpu/sensor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numbers.hpp"
#include "cpu/topology.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

/// The training rows are means over seconds, so a shorter burst says nothing.
constexpr double kSpanForRangeSec = 0.5;
constexpr double kRangeMargin = 0.1;
/// Likewise, the root of a burst is not the root of its mean, so root terms go by rates smoothed over this.
constexpr double kSmoothingSec = 0.1;

}  // namespace

Result<Duration> parse_sensor_interval(std::string_view text) {
  const auto hertz = text.ends_with("Hz") ? parse_quantity(text, "Hz") : fail("");
  auto interval = hertz && *hertz >= 0.01 ? from_seconds(1 / *hertz) : parse_duration(text);
  if (interval && (*interval < std::chrono::milliseconds(10) || *interval > std::chrono::milliseconds(3400)))
    return fail("'{}' is not from 10ms to 3.4s (100Hz to 0.3Hz)", text);
  return interval;
}

double total_of(const CpuParts& parts) {
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

std::optional<double> CpuReading::estimate_j() const {
  if (!uncore_j || !cores_j) return std::nullopt;
  return std::accumulate(cores_j->begin(), cores_j->end(), *uncore_j,
                         [](double sum, const CpuParts& core) { return sum + total_of(core); });
}

std::vector<Warning> SensorCaveats::warnings() const {
  std::vector<Warning> found;
  if (!outside_training.empty()) {
    found.push_back(make_warning(
        Warn::cpu_outside_training, {},
        fmt::format("{} left the range that the CPU model was trained on; calibrate it on a wider load",
                    wording::listed({outside_training.begin(), outside_training.end()}))));
  }
  if (went_negative)
    found.push_back(make_warning(Warn::cpu_model_negative, {},
                                 "the CPU model gave a core or a process negative power, which counts as 0"));
  return found;
}

CpuSensor::CpuSensor(std::optional<CpuModel> model, std::string sysfs_root, std::vector<int> cpus)
    : model_(std::move(model)),
      sysfs_root_(std::move(sysfs_root)),
      cpus_(std::move(cpus)),
      events_(find_events()),
      rapl_(Rapl::open(sysfs_root_)),
      cores_(events_.and_then([&](const auto& events) { return CoreCounters::open(events, cpus_); })),
      recent_counts_(units_.size()) {}

Result<std::vector<CpuEvent>> CpuSensor::find_events() {
  if (!model_) return fail("there is no model");
  if (model_->needs_frequency() && !mean_frequency_mhz(sysfs_root_, cpus_))
    return fail("the model goes by frequency, which cpufreq does not give on this machine");
  std::vector<CpuEvent> events;
  for (const Predictor& predictor : model_->predictors) {
    const auto event = find_event(predictor.event.value_or(predictor.name));
    if (!event) return failure_of(event);
    events.push_back(*event);
    units_.push_back(predictor.name == kCpuBusyPercent ? 100 / static_cast<double>(cpus_.size()) : 1);
    parts_.push_back(part_of_predictor(predictor.name));
  }
  return events;
}

void CpuSensor::count_processes(bool starts_command) {
  processes_ =
      events_.and_then([&](const auto& events) { return ProcessCounters::open(events, starts_command); });
}

std::optional<PowerLaw> CpuSensor::present_law() {
  if (!model_->needs_frequency()) return model_->laws.at(0);
  const auto mhz = mean_frequency_mhz(sysfs_root_, cpus_);
  if (!mhz) return std::nullopt;
  if (*mhz < (1 - kRangeMargin) * model_->laws.begin()->first ||
      *mhz > (1 + kRangeMargin) * model_->laws.rbegin()->first)
    caveats_.outside_training.insert("freq_mhz");
  return model_->law_at(*mhz);
}

CpuParts CpuSensor::price(const std::vector<double>& counts, const std::vector<double>& joules_per_event) {
  CpuParts parts{};
  for (std::size_t index = 0; index < units_.size(); ++index)
    parts.at(parts_[index]) += counts[index] * units_[index] * joules_per_event[index];
  if (total_of(parts) >= 0) return parts;
  caveats_.went_negative = true;
  return {};
}

void CpuSensor::watch_range(const std::vector<double>& counts, double seconds, bool is_whole_machine) {
  for (std::size_t index = 0; index < units_.size(); ++index) recent_counts_[index] += counts[index];
  if ((recent_sec_ += seconds) < kSpanForRangeSec) return;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    const Predictor& predictor = model_->predictors[index];
    const double rate = std::exchange(recent_counts_[index], 0) / recent_sec_;
    if (!predictor.trained_on) continue;
    const double margin = kRangeMargin * predictor.trained_on->width();
    if (rate > predictor.trained_on->high + margin ||
        (is_whole_machine && rate < predictor.trained_on->low - margin))
      caveats_.outside_training.insert(predictor.name);
  }
  recent_sec_ = 0;
}

CpuReading CpuSensor::read() {
  const Instant now = Clock::now();
  CpuReading reading{.from = std::exchange(last_read_, now), .to = now};
  if (rapl_) reading.measured = rapl_->read(now);
  const auto cores = cores_ ? cores_->read(caveats_.counted_in_turns) : std::nullopt;
  const auto processes = processes_ ? processes_->read(now, caveats_.counted_in_turns) : std::nullopt;
  const auto law = cores || processes ? present_law() : std::nullopt;
  if (!law || reading.seconds() <= 0) return reading;

  // Where the whole machine may not be counted, the command stands for it.
  std::vector<double> totals(units_.size());
  const auto add_counts = [&](const std::vector<double>& counts) {
    for (std::size_t index = 0; index < totals.size(); ++index)
      totals[index] += counts[index] * units_[index];
  };
  if (cores) std::for_each(cores->begin(), cores->end(), add_counts);
  for (std::size_t index = 0; !cores && index < processes->size(); ++index)
    add_counts((*processes)[index].counts);
  watch_range(totals, reading.seconds(), cores.has_value());
  const double weight = smooth_rates_.empty() ? 1 : -std::expm1(-reading.seconds() / kSmoothingSec);
  smooth_rates_.resize(totals.size());
  for (std::size_t index = 0; index < totals.size(); ++index)
    smooth_rates_[index] = std::lerp(smooth_rates_[index], totals[index] / reading.seconds(), weight);
  const std::vector<double> joules_per_event = law->joules_per_event(smooth_rates_);

  if (law->intercept_w >= 0) reading.uncore_j = law->intercept_w * reading.seconds();
  if (cores) {
    reading.cores_j.emplace().reserve(cores->size());
    for (const std::vector<double>& counts : *cores)
      reading.cores_j->push_back(price(counts, joules_per_event));
  }
  if (!processes) return reading;
  reading.processes.emplace();
  for (const ProcessCounts& process : *processes)
    reading.processes->push_back(
        {process.pid, process.name, process.cpu_sec, price(process.counts, joules_per_event)});
  return reading;
}

}  // namespace wattlap
