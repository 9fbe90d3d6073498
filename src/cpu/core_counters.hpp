#pragma once

#include <map>

#include "cpu/counter_set.hpp"

namespace wattlap {

/// Each online CPU's busy time, in the kernel's ticks, from the text of /proc/stat.
std::map<int, std::uint64_t> busy_ticks_in(std::string_view stat);

std::vector<int> online_cpus();

/// Counts some events on each CPU, whatever runs there.
class CoreCounters {
 public:
  static Result<CoreCounters> open(const std::vector<CpuEvent>& events, std::vector<int> cpus);

  const std::vector<int>& cpus() const { return cpus_; }

  /// For each CPU, each event's count since the last call. Nothing if any is unread.
  std::optional<std::vector<std::vector<double>>> read(bool& in_turns);

 private:
  std::map<int, std::uint64_t> read_busy_ticks();

  std::vector<int> cpus_;
  std::vector<bool> is_cpu_time_;
  std::vector<CounterSet> sets_;
  /// A CPU's own clock event runs while it idles, so busy time comes from /proc/stat. That needs no rights.
  Descriptor stat_;
  std::string stat_text_;
  std::map<int, std::uint64_t> busy_ticks_;
};

}  // namespace wattlap
