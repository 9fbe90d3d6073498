// NVML's performance metrics. A sample is a copy of the card's totals, so any two can be compared.
#include "nvml_common.hpp"

namespace sim {

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names.
extern "C" {

int nvmlGpmQueryDeviceSupport(NvmlHandle /*handle*/, void* support) {
  put(support, 4, node_now().has_gpm ? 1U : 0U);
  return kOk;
}

int nvmlGpmSampleAlloc(Totals** sample) {
  *sample = new Totals;
  return kOk;
}

int nvmlGpmSampleFree(Totals* sample) {
  delete sample;
  return kOk;
}

int nvmlGpmSampleGet(NvmlHandle handle, Totals* sample) {
  return with_card(handle, [&](const Node& node, const Card& card) {
    *sample = card.lifetime;
    return node.has_gpm ? kOk : kUnsupported;
  });
}

int nvmlGpmMetricsGet(void* query) {
  const Totals& first = *take<const Totals*>(query, 8);
  const Totals& second = *take<const Totals*>(query, 16);
  if (take<unsigned>(query, 0) != 1 || second.ticks < first.ticks + 100) return kInvalidArgument;
  const auto ticks = static_cast<double>(second.ticks - first.ticks);
  const double busy = (second.busy - first.busy) / ticks;
  const double working = static_cast<double>(second.working_ticks - first.working_ticks) / ticks;
  // Rounded, to drop the error that the long sums have gathered.
  const double sm_percent = std::round((second.sm_activity - first.sm_activity) / ticks * 1e6) / 1e4;
  const double mebibytes_each_way = Card{.busy = busy}.pcie_megabits() * 125'000 / (1 << 20) / 2;
  const std::map<unsigned, double> values{
      {1, 100 * working}, {2, sm_percent}, {20, mebibytes_each_way}, {21, mebibytes_each_way}};
  for (std::size_t at = 24; at < 24 + std::size_t{40} * take<unsigned>(query, 4); at += 40) {
    const auto value = values.find(take<unsigned>(query, at));
    put(query, at + 4, value == values.end() ? kUnsupported : kOk);
    if (value != values.end()) put(query, at + 8, value->second);
  }
  return kOk;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace sim
