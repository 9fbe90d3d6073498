#include "cpu/topology.hpp"

#include <sched.h>

#include <map>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

/// Empty if it cannot be read.
std::string cpu_attribute(const std::string& sysfs_root, int cpu, std::string_view name) {
  const auto text = read_file(fmt::format("{}/devices/system/cpu/cpu{}/{}", sysfs_root, cpu, name));
  return std::string(trim(text.value_or("")));
}

std::vector<int> allowed_cpus() {
  // One cpu_set_t holds 1,024 CPUs.
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

}  // namespace

std::string cpu_identity() {
  const std::string text = read_file("/proc/cpuinfo", 16 * kMebibyte).value_or("");
  std::map<std::string_view, std::string_view> first;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto colon = line.find(':'); colon != std::string_view::npos)
      first.emplace(trim(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  if (first.contains("CPU part"))
    return fmt::format("Arm ({}/{})", first["CPU implementer"], first["CPU part"]);
  return fmt::format("{} ({} {}/{})", first["model name"], first["vendor_id"], first["cpu family"],
                     first["model"]);
}

Topology Topology::read(const std::string& sysfs_root) {
  Topology topology{.cache_bytes = {std::size_t{32} << 10U, kMebibyte / 2, 32 * kMebibyte}};
  const std::vector<int> cpus = allowed_cpus();
  int last_cache = 0;
  for (int index = 0; index < 8; ++index) {
    const auto about = [&](const char* name) {
      return cpu_attribute(sysfs_root, cpus.front(), fmt::format("cache/index{}/{}", index, name));
    };
    const auto level = parse_integer<std::size_t>(about("level"));
    const auto kibibytes = parse_quantity(about("size"), "K");
    if (!(level >= 1U && level <= 3U) || !kibibytes || *kibibytes > 1e7 || about("type") == "Instruction")
      continue;
    topology.cache_bytes.at(*level - 1) = static_cast<std::size_t>(*kibibytes) << 10U;
    last_cache = index;
  }
  std::map<std::string, std::map<std::string, std::vector<int>>> shared;
  for (const int cpu : cpus) {
    const std::string core = cpu_attribute(sysfs_root, cpu, "topology/thread_siblings_list");
    const std::string cache =
        cpu_attribute(sysfs_root, cpu, fmt::format("cache/index{}/shared_cpu_list", last_cache));
    shared[cache][core.empty() ? std::to_string(cpu) : core].push_back(cpu);
  }
  for (const auto& [cache, cores] : shared) {
    topology.caches.emplace_back();
    for (const auto& [core, threads] : cores) topology.caches.back().push_back(threads);
  }
  return topology;
}

std::vector<int> Topology::spread() const {
  std::multimap<std::size_t, int> by_thread;
  for (const auto& cores : caches) {
    for (const std::vector<int>& threads : cores) {
      for (std::size_t thread = 0; thread < threads.size(); ++thread)
        by_thread.emplace(thread, threads[thread]);
    }
  }
  std::vector<int> cpus;
  cpus.reserve(by_thread.size());
  for (const auto& [thread, cpu] : by_thread) cpus.push_back(cpu);
  return cpus;
}

std::optional<double> mean_frequency_mhz(const std::string& sysfs_root, const std::vector<int>& cpus) {
  double sum_khz = 0;
  for (const int cpu : cpus) {
    const auto khz = parse_number(cpu_attribute(sysfs_root, cpu, "cpufreq/scaling_cur_freq"));
    if (!(khz > 0.0)) return std::nullopt;
    sum_khz += *khz;
  }
  return rounded_ratio(sum_khz / 1000, static_cast<double>(cpus.size()));
}

}  // namespace wattlap
