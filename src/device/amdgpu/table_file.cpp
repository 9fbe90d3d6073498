#include "device/amdgpu/table_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ctime>

namespace wattlap::amdgpu {
namespace {

using namespace std::chrono_literals;

/// An MI355X makes a new snapshot this often.
constexpr Duration kFirmwarePeriod = 2ms;
/// The driver keeps a table for some milliseconds. A stamp that is older than this is on some other clock.
constexpr Duration kLongestCached = 100ms;
constexpr double kFastestTicksPerSec = 2 * kAmdTicksPerSec;
/// Some cards print garbage here. This many counts are thousands of years at full power.
constexpr std::uint64_t kMostEnergyCounts = 1'000'000'000'000'000'000;

/// In 1.9 a field may be wider than the 16 bits whose sentinel it was filled from.
constexpr std::uint64_t kMost16 = 0xFFFE;

/// Exactly: 2^-16 J is 15625/1024 µJ.
std::uint64_t to_microjoules(std::uint64_t counts) {
  return counts / 1024 * 15625 + counts % 1024 * 15625 / 1024;
}

}  // namespace

Result<bool> TableFile::read() {
  if (!file_ && !absent_) {
    file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file_ && (ever_good_ || errno != ENOENT))
      return fail("its gpu_metrics cannot be opened: {}", errno_text());
    absent_ = !file_;
    identity_ = identity_of(path_);
  }
  if (absent_) return false;
  const ssize_t count = pread(file_.get(), bytes_.data(), bytes_.size(), 0);
  if (count < 0 && errno == EOPNOTSUPP && !ever_good_) return false;
  if (count < 0) {
    const bool resetting = errno == EPERM || errno == EBUSY;
    return fail("its gpu_metrics cannot be read: {}{}", errno_text(),
                resetting ? " (it is suspended or being reset)" : "");
  }
  const auto verdict = table_.decode({bytes_.data(), static_cast<std::size_t>(count)});
  if (verdict == MetricsTable::Verdict::unknown_version && !ever_good_) return false;
  if (verdict == MetricsTable::Verdict::too_short) return fail("its gpu_metrics table {}", describe(verdict));
  if (verdict != MetricsTable::Verdict::good)
    return fail(kTableNotUnderstood, "its gpu_metrics table {}", describe(verdict));
  ever_good_ = true;
  return true;
}

void TableFile::check_still_there() {
  if (identity_of(path_) == identity_) return;
  file_.close();
  absent_ = false;
}

std::optional<double> TableFile::between(TableField metric, std::uint64_t least, std::uint64_t most,
                                         double divisor, std::size_t index) const {
  const auto value = table_.get(metric, index);
  if (!value || *value < least || *value > most) return std::nullopt;
  return static_cast<double>(*value) / divisor;
}

void TableFile::fill_sample(const SlowReadings& slow, CardSample& sample) const {
  sample.power_w = between(TableField::power_w, 1, kMost16);
  for (std::size_t xcd = 0; xcd < table_.place(TableField::gfxclk_mhz).count; ++xcd) {
    if (const auto clock = between(TableField::gfxclk_mhz, 0, kMost16, 1, xcd))
      sample.sclk.add_die(*clock, slow.sclk_min_mhz, slow.sclk_limit_mhz);
  }
  sample.mclk_mhz = between(TableField::mclk_mhz, 0, kMost16);
  sample.gpu_busy_fraction = between(TableField::gfx_busy_percent, 0, 100, 100);
  sample.mem_busy_fraction = between(TableField::mem_busy_percent, 0, 100, 100);
  sample.hotspot_c = between(TableField::hotspot_c, 1, 1000);
  sample.mem_c = between(TableField::mem_c, 1, 1000);
  if (const auto megabits = between(TableField::pcie_megabits_per_sec, 0, 0xFFFFFFFE))
    sample.pcie_bytes_per_sec = *megabits * kBytesPerMegabit;
}

std::optional<double> TableFile::busy_fraction(bool by_xcd) const {
  std::uint64_t sum = 0;
  std::uint64_t count = 0;
  const auto add = [&](std::optional<std::uint64_t> percent) {
    if (!percent || *percent > 100) return;
    sum += *percent;
    ++count;
  };
  for (std::size_t xcd = 0; by_xcd && xcd < table_.place(TableField::xcd_busy_percent).count; ++xcd) {
    // The slots past a chip's last XCD may hold 0, but never a clock.
    if (table_.get(TableField::gfxclk_mhz, xcd)) add(table_.get(TableField::xcd_busy_percent, xcd));
  }
  // Firmware that does not fill them may leave zeros.
  if (sum == 0) {
    count = 0;
    add(table_.get(TableField::gfx_busy_percent));
  }
  return count == 0 ? std::nullopt
                    : std::optional(static_cast<double>(sum) / static_cast<double>(100 * count));
}

Counters TableFile::counters() const {
  Counters counters{
      .ticks = table_.get(TableField::ticks),
      .limited_ticks = {table_.get(TableField::power_ticks), table_.get(TableField::prochot_ticks),
                        table_.get(TableField::socket_thermal_ticks),
                        table_.get(TableField::vr_thermal_ticks), table_.get(TableField::hbm_thermal_ticks)},
      .tick_width = CounterWidth{8U * table_.place(TableField::ticks).width, kFastestTicksPerSec},
      .usual_ticks_per_sec = kAmdTicksPerSec};
  // Radeon cards give 0, or count in another unit, which the check against the samples then shows.
  if (const auto counts = table_.get(TableField::energy); counts > 0U && counts < kMostEnergyCounts)
    counters.energy_uj = to_microjoules(*counts);
  counters.power_w = between(TableField::power_w, 1, kMost16);
  return counters;
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> TableFile::snapshot_id() const {
  const std::pair id{table_.get(TableField::firmware_time).value_or(0),
                     table_.get(TableField::ticks).value_or(0)};
  return id.first == 0 && id.second == 0 ? std::nullopt : std::optional(id);
}

Duration TableFile::age() const {
  const auto now_ns = static_cast<std::uint64_t>(nanoseconds_on(CLOCK_BOOTTIME));
  const std::uint64_t cached_ns = now_ns - table_.get(TableField::system_clock_ns).value_or(now_ns);
  return kFirmwarePeriod + (cached_ns <= static_cast<std::uint64_t>(kLongestCached.count())
                                ? Duration(cached_ns)
                                : Duration::zero());
}

}  // namespace wattlap::amdgpu
