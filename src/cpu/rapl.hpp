#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace wattlap {

struct RaplEnergy {
  std::optional<double> package_j;  ///< Each is empty unless all of its zones were read.
  std::optional<double> dram_j;
  /// A bit for each zone that did not move. One that never does, as in some virtual machines, measures
  /// nothing.
  std::uint64_t still_packages = 0;
  std::uint64_t still_drams = 0;
};

/// The energy counters of every CPU package and its memory. The zones inside a package, the one for the
/// whole platform, and the MMIO copies would count energy twice, and are left out.
class Rapl {
 public:
  /// The error says how to mend it. Its cause is kNoAnswer if the machine has no RAPL at all.
  static Result<Rapl> open(const std::string& sysfs_root);

  bool has_dram() const;

  /// Since the last call, or since open().
  RaplEnergy read(Instant now);

 private:
  struct Zone {
    bool is_dram = false;
    Descriptor counter;
    std::optional<std::uint64_t> range_uj;
    std::optional<std::uint64_t> last_uj;

    std::optional<double> advance(double seconds);
  };

  std::vector<Zone> zones_;
  Instant last_read_;
};

}  // namespace wattlap
