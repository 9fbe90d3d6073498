// From a predictor's name to the event that counts it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace wattlap {

/// The parts of the breakdown. Cycles and CPU time tell nothing of what a core did, and are "other".
constexpr std::array<std::string_view, 5> kCpuParts{"integer", "floating_point", "memory", "stall", "other"};
using CpuParts = std::array<double, kCpuParts.size()>;

/// An index into kCpuParts, by the words in a predictor's name.
std::size_t part_of_predictor(std::string_view name);

/// Seconds of CPU time each second, and the same as a percentage of all CPUs. Neither needs a counter.
constexpr std::string_view kCpuTime = "cpu_time";
constexpr std::string_view kCpuBusyPercent = "cpu_busy_pct";

struct CpuEvent {
  std::string name;  ///< As libpfm4 spells it.
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t config1 = 0;
  std::size_t registers = 0;  ///< How many of the CPU's counters it takes.

  bool is_cpu_time() const;
};

/// `name` is one of ours, such as "fp_ops", which stands for this CPU's own event; or any of libpfm4's.
Result<CpuEvent> find_event(std::string_view name);

/// How many events this CPU counts at once; 4 where that is not known.
std::size_t counter_registers();

}  // namespace wattlap
