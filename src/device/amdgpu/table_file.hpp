#pragma once

#include <array>
#include <string>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "base/result.hpp"
#include "device/amdgpu/metrics_table.hpp"
#include "device/readings.hpp"

namespace wattlap::amdgpu {

/// The cause of a failed read of a table that came whole.
constexpr std::errc kTableNotUnderstood = std::errc::bad_message;

/// One card's gpu_metrics, kept open. For one thread.
class TableFile {
 public:
  explicit TableFile(const std::string& device_folder) : path_(device_folder + "/gpu_metrics") {}

  /// One pread. False for a card that has no table that we know; once it has had one, that is a failure.
  Result<bool> read();

  /// Lets go of a file that has been removed or replaced, as when a card is reset or unplugged.
  void check_still_there();

  // These tell of the last read.
  void fill_sample(const SlowReadings& slow, CardSample& sample) const;
  Counters counters() const;
  const MetricsTable& table() const { return table_; }
  /// The mean of the XCDs' busy shares: worked out from each if `by_xcd` and the table has them, else the
  /// firmware's.
  std::optional<double> busy_fraction(bool by_xcd) const;
  std::optional<std::uint64_t> pcie_replays() const { return table_.get(TableField::pcie_replays); }

  /// Changes with each new snapshot of the firmware's. Radeon cards give none.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> snapshot_id() const;

  /// How old the counters may have been when they were read.
  Duration age() const;

 private:
  std::optional<double> between(TableField metric, std::uint64_t least, std::uint64_t most,
                                double divisor = 1, std::size_t index = 0) const;

  std::string path_;
  Descriptor file_;
  std::optional<FileIdentity> identity_;
  bool absent_ = false;
  bool ever_good_ = false;
  std::array<std::byte, kLargestTable> bytes_{};
  MetricsTable table_;
};

}  // namespace wattlap::amdgpu
