// The calls of NVML that change a card's settings, and those that show them.
#include <utility>
#include <vector>

#include "nvml_common.hpp"
#include "settings.hpp"

namespace sim {
namespace {

constexpr double kLeastNvmlCapW = 200;
constexpr double kClockStepMhz = 15;

template <typename Edit>
int change(NvmlHandle handle, std::initializer_list<double> values, Edit edit) {
  shared_node().wait_out_hang(CallKind::set);
  const Outcome outcome = shared_node().with([&](Node& node) {
    return change_settings(node, card_of(handle), values,
                           [&](Settings& settings) { return edit(node.type(), settings); });
  });
  if (outcome == Outcome::done) return kOk;
  if (outcome == Outcome::invalid) return kInvalidArgument;
  if (outcome == Outcome::no_rights) return kNoPermission;
  return outcome == Outcome::lost ? kLost : kUnknown;
}

int give_list(const std::vector<double>& values, unsigned* count, unsigned* target) {
  if (std::exchange(*count, static_cast<unsigned>(values.size())) < values.size()) return kTooSmall;
  if (!target) return kInvalidArgument;
  std::transform(values.begin(), values.end(), target,
                 [](double value) { return static_cast<unsigned>(value); });
  return kOk;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names.
extern "C" {

int nvmlDeviceGetPowerManagementLimit(NvmlHandle handle, unsigned* milliwatts) {
  return give(handle, milliwatts, [](const Node&, const Card& card) { return card.settings.cap_w * 1000; });
}

int nvmlDeviceGetPowerManagementDefaultLimit(NvmlHandle handle, unsigned* milliwatts) {
  return give(handle, milliwatts,
              [](const Node& node, const Card&) { return node.type().most_power_w * 1000; });
}

int nvmlDeviceGetPowerManagementLimitConstraints(NvmlHandle handle, unsigned* least, unsigned* most) {
  *least = static_cast<unsigned>(kLeastNvmlCapW * 1000);
  return nvmlDeviceGetPowerManagementDefaultLimit(handle, most);
}

int nvmlDeviceSetPowerManagementLimit(NvmlHandle handle, unsigned milliwatts) {
  const double watts = milliwatts / 1000.0;
  return change(handle, {watts}, [&](const CardType& type, Settings& settings) {
    settings.cap_w = watts;
    return watts >= kLeastNvmlCapW && watts <= type.most_power_w;
  });
}

int nvmlDeviceGetSupportedMemoryClocks(NvmlHandle handle, unsigned* count, unsigned* mhz) {
  return with_card(handle, [&](const Node& node, const Card&) {
    const auto levels = node.type().memory_levels_mhz();
    return give_list({levels.rbegin(), levels.rend()}, count, mhz);
  });
}

int nvmlDeviceGetSupportedGraphicsClocks(NvmlHandle handle, unsigned memory_mhz, unsigned* count,
                                         unsigned* mhz) {
  return with_card(handle, [&](const Node& node, const Card&) -> int {
    const auto levels = node.type().memory_levels_mhz();
    if (std::find(levels.begin(), levels.end(), memory_mhz) == levels.end()) return kNotFound;
    std::vector<double> steps{node.type().top_clock_mhz};
    while (steps.back() - kClockStepMhz >= node.type().least_clock_mhz)
      steps.push_back(steps.back() - kClockStepMhz);
    return give_list(steps, count, mhz);
  });
}

int nvmlDeviceSetGpuLockedClocks(NvmlHandle handle, unsigned least_mhz, unsigned most_mhz) {
  const double least = least_mhz;
  const double most = most_mhz;
  return change(handle, {least, most}, [&](const CardType& type, Settings& settings) {
    settings.locked = true;
    limit_all_dies(settings, &ClockLimits::sclk_min_mhz, least);
    limit_all_dies(settings, &ClockLimits::sclk_max_mhz, most);
    return type.least_clock_mhz <= least && least <= most && most <= type.top_clock_mhz;
  });
}

int nvmlDeviceResetGpuLockedClocks(NvmlHandle handle) {
  return change(handle, {}, [](const CardType& type, Settings& settings) {
    settings.locked = false;
    limit_all_dies(settings, &ClockLimits::sclk_min_mhz, type.least_clock_mhz);
    limit_all_dies(settings, &ClockLimits::sclk_max_mhz, type.top_clock_mhz);
    return true;
  });
}

int nvmlDeviceSetMemoryLockedClocks(NvmlHandle handle, unsigned least_mhz, unsigned most_mhz) {
  const double least = least_mhz;
  const double most = most_mhz;
  return change(handle, {least, most}, [&](const CardType& type, Settings& settings) {
    settings.memory_locked = true;
    limit_all_dies(settings, &ClockLimits::mclk_max_mhz, most);
    return kLeastMemoryClockMhz <= least && least <= most && most <= type.memory_clock_mhz;
  });
}

int nvmlDeviceResetMemoryLockedClocks(NvmlHandle handle) {
  return change(handle, {}, [](const CardType& type, Settings& settings) {
    settings.memory_locked = false;
    limit_all_dies(settings, &ClockLimits::mclk_max_mhz, type.memory_clock_mhz);
    return true;
  });
}

/// Under the top clock as it leaves the factory, like an A100's.
int nvmlDeviceGetDefaultApplicationsClock(NvmlHandle handle, int /*kind*/, unsigned* mhz) {
  return give(handle, mhz, [](const Node&, const Card&) { return 1095; });
}

int nvmlDeviceGetApplicationsClock(NvmlHandle handle, int kind, unsigned* mhz) {
  return nvmlDeviceGetDefaultApplicationsClock(handle, kind, mhz);
}

int nvmlDeviceGetCurrentClocksEventReasons(NvmlHandle handle, unsigned long long* reasons) {
  return give(handle, reasons, [](const Node& node, const Card& card) {
    // The header of CUDA 13 says that 0x2 is no longer used.
    return (card.intensity > 0 ? 0 : 0x1) | (card.settings.locked && node.nvidia_driver < 58000 ? 0x2 : 0) |
           (card.power_limited ? 0x4 : 0) | (card.heat_limited ? 0x20 : 0) |
           (card.health.power_brake != 0 ? 0x88 : 0);
  });
}

int nvmlDeviceGetCurrentClocksThrottleReasons(NvmlHandle handle, unsigned long long* reasons) {
  return nvmlDeviceGetCurrentClocksEventReasons(handle, reasons);
}

int nvmlDeviceGetEccMode(NvmlHandle handle, int* current, int* pending) {
  return with_card(handle, [&](const Node&, const Card& card) {
    *current = card.settings.ecc ? 1 : 0;
    *pending = card.settings.ecc_pending ? 1 : 0;
    return kOk;
  });
}

int nvmlDeviceSetEccMode(NvmlHandle handle, int mode) {
  return change(handle, {}, [&](const CardType&, Settings& settings) {
    settings.ecc_pending = mode == 1;
    return mode == 0 || mode == 1;
  });
}

int nvmlDeviceGetComputeMode(NvmlHandle handle, int* mode) {
  return give(handle, mode, [](const Node&, const Card& card) { return card.settings.compute_mode; });
}

int nvmlDeviceSetComputeMode(NvmlHandle handle, int mode) {
  if (node_now().mig_instances > 0) return kUnsupported;
  return change(handle, {}, [&](const CardType&, Settings& settings) {
    settings.compute_mode = mode;
    return mode == 0 || mode == 2 || mode == 3;  // 1 is obsolete.
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace sim
