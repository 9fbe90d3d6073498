#include "cpu/rapl.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

/// No package draws this. A step that implies more is a reset, and a pause in which this much would
/// fill the counter may hide a wrap.
constexpr double kMostZoneWatts = 2000;
/// A counter is updated in steps, so a very short interval can hold more than its share.
constexpr double kUpdateSlackSec = 0.1;

std::optional<std::uint64_t> read_microjoules(const Descriptor& counter) {
  std::array<char, 32> text{};
  const ssize_t length = pread(counter.get(), text.data(), text.size(), 0);
  return parse_integer<std::uint64_t>(
      trim({text.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))}));
}

}  // namespace

Result<Rapl> Rapl::open(const std::string& sysfs_root) {
  const std::string folder = sysfs_root + "/class/powercap";
  Rapl rapl;
  std::set<std::string> packages;
  for (const std::string& entry : list_folder(folder)) {
    if (!entry.starts_with("intel-rapl:")) continue;
    const std::string zone = fmt::format("{}/{}/", folder, entry);
    const std::string name(trim(read_file(zone + "name").value_or("")));
    if (name != "dram" && !(name.starts_with("package-") && packages.insert(name).second)) continue;
    Descriptor counter(::open((zone + "energy_uj").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!counter) {
      return fail(
          "RAPL cannot be read: {}energy_uj: {}; run as root, or give a group read access to those files",
          zone, errno_text());
    }
    const auto range =
        parse_integer<std::uint64_t>(trim(read_file(zone + "max_energy_range_uj").value_or("")));
    rapl.zones_.push_back({name == "dram", std::move(counter), range});
  }
  if (packages.empty())
    return fail(kNoAnswer,
                "this machine has no RAPL in {}; on bare metal, 'modprobe intel_rapl_msr' may add it",
                folder);
  rapl.read(Clock::now());
  return rapl;
}

bool Rapl::has_dram() const {
  return std::any_of(zones_.begin(), zones_.end(), [](const Zone& zone) { return zone.is_dram; });
}

std::optional<double> Rapl::Zone::advance(double seconds) {
  const auto before = std::exchange(last_uj, read_microjoules(counter));
  if (!before || !last_uj) return std::nullopt;
  const bool wrapped = *last_uj < *before;
  if (wrapped && !(range_uj >= before)) return std::nullopt;
  const double joules = static_cast<double>(*last_uj + (wrapped ? *range_uj : 0) - *before) / 1e6;
  const bool may_hide_wrap =
      seconds > 1 && range_uj && kMostZoneWatts * seconds > static_cast<double>(*range_uj) / 1e6;
  if (may_hide_wrap || joules > kMostZoneWatts * (seconds + kUpdateSlackSec)) return std::nullopt;
  return joules;
}

RaplEnergy Rapl::read(Instant now) {
  const double seconds = to_seconds(now - std::exchange(last_read_, now));
  RaplEnergy energy{0.0, has_dram() ? std::optional(0.0) : std::nullopt};
  for (Zone& zone : zones_) {
    std::optional<double>& sum = zone.is_dram ? energy.dram_j : energy.package_j;
    const auto joules = zone.advance(seconds);
    if (joules == 0.0)
      (zone.is_dram ? energy.still_drams : energy.still_packages) |=
          std::uint64_t{1} << (static_cast<std::size_t>(&zone - zones_.data()) % 64);
    sum = sum && joules ? std::optional(*sum + *joules) : std::nullopt;
  }
  return energy;
}

}  // namespace wattlap
