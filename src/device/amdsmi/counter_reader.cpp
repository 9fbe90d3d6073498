#include "device/amdsmi/counter_reader.hpp"

#include <future>

namespace wattlap::amdsmi {

EdgeRead CounterReader::read(const PollFlag& cancel) {
  if (flags_ && flags_->empty()) return {.span = {Clock::now(), Clock::now()}, .error = refusal_};
  const Call<MetricEntry> call = flags_ ? program_.metric(*flags_, cancel) : find_accepted_flags(cancel);
  EdgeRead edge{
      .span = call.span, .error = refusal_, .timed_out = call.failed_with(CallError::Kind::timed_out)};
  if (call.output) {
    for (const MetricEntry& entry : call.output->entries) edge.counters[entry.sample.gpu] = entry.counters;
  } else if (!edge.error) {
    edge.error = call.output.error().message;
  }
  return edge;
}

Call<MetricEntry> CounterReader::find_accepted_flags(const PollFlag& cancel) {
  // ROCm 6.3 brought --throttle. 7.0 renamed it --violation, but keeps the old name.
  const std::vector<std::string> usual{"--throttle", "--energy"};
  const std::vector<std::string> renamed{"--violation", "--energy"};
  const std::vector<std::string> energy_only{"--energy"};
  const auto refused = [](const Call<MetricEntry>& call) {
    return call.failed_with(CallError::Kind::flag_refused);
  };

  Call<MetricEntry> first = program_.metric(usual, cancel);
  if (first.output) flags_ = usual;
  if (!refused(first)) return first;

  auto energy_call = std::async(std::launch::async, [&] { return program_.metric(energy_only, cancel); });
  Call<MetricEntry> second = program_.metric(renamed, cancel);
  Call<MetricEntry> third = energy_call.get();
  if (second.output) flags_ = renamed;
  if (!refused(second)) return second;

  if (third.output) {
    flags_ = energy_only;
    refusal_ = "this amd-smi refuses --throttle and --violation; throttle counters need ROCm 6.3 or later";
  } else if (refused(third)) {
    flags_.emplace();
    refusal_ = "this amd-smi refuses --throttle, --violation and --energy, as it does in a virtual machine";
  }
  return third;
}

}  // namespace wattlap::amdsmi
