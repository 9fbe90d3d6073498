#include "cli/part_options.hpp"

#include "activity/round_trace.hpp"

namespace wattlap::cli {

std::vector<Option> PartFlags::options() {
  return joined(
      health.options(),
      {switch_option("--trace-gpu", "Find when the GPU was busy, from kernel and copy records", trace_gpu),
       {"--trace-dir", "DIR", "Trace, and keep the records in this folder", store(trace_dir)}});
}

OptionalParts::OptionalParts(const PartFlags& flags, const SignalInbox& signals) {
  if (flags.health.wanted) parts_.push_back(flags.health.part(signals));
  if (flags.trace_gpu || flags.trace_dir)
    parts_.push_back(std::make_unique<RoundTrace>(signals, flags.trace_dir));
}

RoundParts OptionalParts::list() const {
  RoundParts parts;
  for (const auto& part : parts_) parts.push_back(part.get());
  return parts;
}

}  // namespace wattlap::cli
