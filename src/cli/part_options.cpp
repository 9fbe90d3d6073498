#include "cli/part_options.hpp"

#include "activity/round_trace.hpp"
#include "base/log.hpp"
#include "cpu/round_cpu.hpp"

namespace wattlap::cli {

std::vector<Option> PartFlags::options() {
  return joined(
      health.options(),
      {switch_option("--trace-gpu", "Find when the GPU was busy, from kernel and copy records", trace_gpu),
       {"--trace-dir", "DIR", "Trace, and keep the records in this folder", store(trace_dir)},
       {"--cpu-model", "FILE", "Estimate the CPU's power for each core and process", store(cpu_model)},
       {"--cpu-interval", "DURATION", "Time between the CPU's readings, from 10ms to 3.4s. Default: 100ms",
        store(cpu_interval, parse_sensor_interval)}});
}

OptionalParts::OptionalParts(const PartFlags& flags, const SignalInbox& signals) {
  if (flags.health.wanted) parts_.push_back(flags.health.part(signals));
  if (!flags.health.wanted && flags.health.expected && !flags.health.expected_inherited)
    log::warning("--expect-gpus checks nothing without --health");
  if (flags.trace_gpu || flags.trace_dir)
    parts_.push_back(std::make_unique<RoundTrace>(signals, flags.trace_dir));
  // Last, so that no helper that another part starts inherits the command's counters.
  parts_.push_back(std::make_unique<RoundCpu>(flags.cpu_model, flags.cpu_interval));
}

RoundParts OptionalParts::list() const {
  RoundParts parts;
  for (const auto& part : parts_) parts.push_back(part.get());
  return parts;
}

}  // namespace wattlap::cli
