#include "device/nvml/activity_meter.hpp"

#include <algorithm>
#include <cmath>

namespace wattlap::nvml {
namespace {

/// NVML asks for more than 100 ms between two samples.
constexpr Duration kShortestGpmPeriod = std::chrono::milliseconds(150);
constexpr std::array kGpmWanted{kGpmEngineActive, kGpmSmActivity, kGpmPcieSent, kGpmPcieReceived};

}  // namespace

ActivityMeter::ActivityMeter(const Api& api, Handle device) : api_(api), device_(device) {
  if (api.gpm_support.get<GpmSupport>(device).value_or(GpmSupport{}).supported == 0) return;
  query_ = std::make_unique<GpmQuery>();
  query_->first = api.gpm_allocate.get<GpmSample>().value_or(nullptr);
  query_->second = api.gpm_allocate.get<GpmSample>().value_or(nullptr);
}

ActivityMeter::~ActivityMeter() {
  if (!query_) return;
  for (GpmSample sample : {query_->first, query_->second}) {
    if (sample) api_.gpm_free(sample);
  }
}

void ActivityMeter::add_to(CardSample& sample, Instant now) {
  if (!query_ || query_->first == nullptr || query_->second == nullptr ||
      (previous_time_ && now - *previous_time_ < kShortestGpmPeriod))
    return;
  std::swap(query_->first, query_->second);
  const bool sampled = api_.gpm_sample(device_, query_->second) == kSuccess;
  const bool has_pair = std::exchange(previous_time_, sampled ? std::optional(now) : std::nullopt) && sampled;
  query_->count = kGpmWanted.size();
  for (std::size_t index = 0; index < kGpmWanted.size(); ++index)
    query_->metrics[index] = {.id = kGpmWanted[index], .code = kNotSupported};
  if (!has_pair || api_.gpm_metrics(query_.get()) != kSuccess) return;

  const auto value = [&](std::size_t index) -> std::optional<double> {
    const GpmMetric& metric = query_->metrics[index];
    return metric.code == kSuccess && std::isfinite(metric.value) && metric.value >= 0
               ? std::optional(metric.value)
               : std::nullopt;
  };
  // Under MIG the utilization rates are unavailable, and this is all there is.
  if (value(0) && !sample.gpu_busy_fraction) sample.gpu_busy_fraction = std::min(*value(0) / 100, 1.0);
  if (value(1)) sample.sm_activity_fraction = std::min(*value(1) / 100, 1.0);
  if (value(2) && value(3)) sample.pcie_bytes_per_sec = (*value(2) + *value(3)) * (1 << 20);
}

}  // namespace wattlap::nvml
