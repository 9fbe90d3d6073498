#include "cpu/core_counters.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace wattlap {

std::map<int, std::uint64_t> busy_ticks_in(std::string_view stat) {
  // The others are idle, iowait and steal. A guest's time is within user and nice.
  constexpr std::array<std::size_t, 5> kBusyColumns{1, 2, 3, 6, 7};
  std::map<int, std::uint64_t> ticks;
  for (std::size_t end = 0; stat.starts_with("cpu") && (end = stat.find('\n')) != std::string_view::npos;
       stat.remove_prefix(end + 1)) {
    const std::vector<std::string_view> words = split(stat.substr(0, end), ' ');
    const auto cpu = parse_integer<int>(words.front().substr(3));
    if (!cpu || words.size() <= kBusyColumns.back()) continue;
    for (const std::size_t column : kBusyColumns)
      ticks[*cpu] += parse_integer<std::uint64_t>(words[column]).value_or(0);
  }
  return ticks;
}

std::vector<int> online_cpus() {
  std::vector<int> cpus;
  for (const auto& [cpu, ticks] : busy_ticks_in(read_file("/proc/stat", 16 * kMebibyte).value_or("")))
    cpus.push_back(cpu);
  return cpus;
}

Result<CoreCounters> CoreCounters::open(const std::vector<CpuEvent>& events, std::vector<int> cpus) {
  if (cpus.empty()) return fail("/proc/stat lists no CPU");
  CoreCounters cores;
  std::vector<CpuEvent> counted;
  for (const CpuEvent& event : events) {
    cores.is_cpu_time_.push_back(event.is_cpu_time());
    if (!event.is_cpu_time()) counted.push_back(event);
  }
  allow_many_descriptors();
  for (const int cpu : cpus) {
    auto set = CounterSet::open(counted, {.cpu = cpu});
    if (!set) return failure_of(set);
    cores.sets_.push_back(std::move(*set));
  }
  if (counted.size() < events.size()) cores.stat_ = Descriptor(::open("/proc/stat", O_RDONLY | O_CLOEXEC));
  cores.cpus_ = std::move(cpus);
  bool in_turns = false;
  cores.read(in_turns);
  return cores;
}

std::map<int, std::uint64_t> CoreCounters::read_busy_ticks() {
  if (!stat_) return {};
  constexpr std::size_t kLongestCpuLine = 256;
  stat_text_.resize(kLongestCpuLine * (cpus_.size() + 1));
  const ssize_t length = pread(stat_.get(), stat_text_.data(), stat_text_.size(), 0);
  return busy_ticks_in({stat_text_.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))});
}

std::optional<std::vector<std::vector<double>>> CoreCounters::read(bool& in_turns) {
  static const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  const auto before = std::exchange(busy_ticks_, read_busy_ticks());
  std::vector<std::vector<double>> counts(cpus_.size(), std::vector<double>(is_cpu_time_.size()));
  std::vector<double> counted(is_cpu_time_.size());
  bool whole = true;
  for (std::size_t core = 0; core < cpus_.size(); ++core) {
    std::fill(counted.begin(), counted.end(), 0);
    whole = sets_[core].add_to(counted, in_turns) && whole;
    const auto then = before.find(cpus_[core]);
    const auto now = busy_ticks_.find(cpus_[core]);
    const bool has_time = then != before.end() && now != busy_ticks_.end() && now->second >= then->second;
    const double busy_sec = has_time ? static_cast<double>(now->second - then->second) / ticks_per_second : 0;
    auto next = counted.begin();
    for (std::size_t event = 0; event < is_cpu_time_.size(); ++event) {
      counts[core][event] = is_cpu_time_[event] ? busy_sec : *next++;
      whole = whole && (has_time || !is_cpu_time_[event]);
    }
  }
  return whole ? std::optional(std::move(counts)) : std::nullopt;
}

}  // namespace wattlap
