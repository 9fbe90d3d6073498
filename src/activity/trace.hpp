// What the readers of every kind of trace produce.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "device/card.hpp"

namespace wattlap {

/// The year 2116 as a Unix time. No sum of two times below it overflows.
constexpr std::int64_t kLatestTraceNs = (std::int64_t{1} << 62U) - 1;

/// The PyTorch profiler's base time is the Unix time, rounded down to a multiple of this.
constexpr std::int64_t kKinetoBaseStepNs = 7'889'238'000'000'000;

enum class WorkKind : std::uint8_t { kernel, copy, memset };

/// One kernel, copy or memset, in 16 bytes.
class WorkRecord {
 public:
  WorkRecord(std::int64_t start_ns, std::int64_t end_ns, WorkKind kind)
      : start_ns_(start_ns),
        length_and_kind_(static_cast<std::uint64_t>(end_ns - start_ns) << 2U |
                         static_cast<std::uint64_t>(kind)) {}

  std::int64_t start_ns() const { return start_ns_; }
  std::int64_t end_ns() const { return start_ns_ + static_cast<std::int64_t>(length_and_kind_ >> 2U); }
  WorkKind kind() const { return static_cast<WorkKind>(length_and_kind_ & 3U); }
  void shift(std::int64_t by_ns) { start_ns_ += by_ns; }

 private:
  std::int64_t start_ns_;
  std::uint64_t length_and_kind_;
};

/// It grows without copying, so memory never passes what the records need.
using WorkRecords = std::deque<WorkRecord>;

/// Empties `from`.
void move_records(WorkRecords& from, WorkRecords& to);

struct TraceDevice {
  std::string key;     ///< As the trace names it.
  std::string origin;  ///< The rank, host or process within which `key` holds, where that is known.
  std::optional<std::string> uuid;
  std::optional<PciAddress> address;
  /// Its place among the devices that the process saw, and how many those were.
  std::optional<std::pair<std::size_t, std::size_t>> place;
  WorkRecords records;
  WorkRecords profiled;  ///< When the profiler ran, if it says so. Outside that, nothing is known.
  FileIdentity folder;   ///< Of the files that it came from.
};

enum class TraceClock {
  monotonic,
  boottime,
  realtime,
  realtime_less_base  ///< A PyTorch trace that was cut off before it gave its base time.
};

std::string_view name_of(TraceClock clock);

/// One file's worth.
struct Trace {
  std::string path;
  std::string method;  ///< "rocprofv3", "kineto" or "cupti"; empty for a file that only tells of a loss.
  bool lacks_kernels = false;
  TraceClock clock = TraceClock::monotonic;
  std::optional<std::string> boot_id;
  std::deque<TraceDevice> devices;
  std::int64_t dropped = 0;
  std::int64_t untimed = 0;
  std::optional<std::string> cut_short;  ///< Why records may be missing, beyond those counted.
  std::optional<std::string> declined;   ///< Why the process was not traced at all.

  /// Moves every record on by `by_ns`. Fails, and moves none, if one would leave the range of times.
  Result<void> shift(std::int64_t by_ns);
};

/// Bounds the memory and the time that reading takes, over all the files of one command.
class ReadingBudget {
 public:
  static constexpr std::int64_t kMostRecords = 200'000'000;
  static constexpr std::size_t kMostDevices = 1024;

  /// `interrupted` is asked now and then.
  explicit ReadingBudget(std::function<bool()> interrupted = nullptr)
      : interrupted_(std::move(interrupted)) {}

  /// Adds a record to a device of `trace`, or counts it as untimed.
  Result<void> add(Trace& trace, std::string_view key, std::int64_t start_ns, std::int64_t end_ns,
                   WorkKind kind);

 private:
  std::function<bool()> interrupted_;
  std::int64_t records_ = 0;
};

}  // namespace wattlap
