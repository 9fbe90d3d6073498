#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace wattlap {

/// "AMD EPYC 7763 64-Core Processor (AuthenticAMD 25/1)". A model holds only on the CPU that it names.
std::string cpu_identity();

/// The CPUs that this process may run on, and what they share.
struct Topology {
  /// By last-level cache, then by physical core: the hardware threads' numbers.
  std::vector<std::vector<std::vector<int>>> caches;
  std::array<std::size_t, 3> cache_bytes{};  ///< The data caches, L1 to L3.

  static Topology read(const std::string& sysfs_root);

  /// The first thread of every physical core, then the second of each.
  std::vector<int> spread() const;
};

/// The mean over these CPUs, if cpufreq tells it.
std::optional<double> mean_frequency_mhz(const std::string& sysfs_root, const std::vector<int>& cpus);

}  // namespace wattlap
