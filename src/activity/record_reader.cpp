#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "activity/inject/record_file.h"
#include "activity/readers.hpp"
#include "base/descriptor.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kEntriesAtOnce = 16384;

template <std::size_t Size>
std::string header_text(const char (&field)[Size]) {
  return valid_utf8({field, strnlen(field, Size)});
}

/// As NVML spells it.
std::optional<std::string> uuid_text(const std::uint8_t (&bytes)[kRecordUuidBytes]) {
  if (std::count(std::begin(bytes), std::end(bytes), 0) == kRecordUuidBytes) return std::nullopt;
  std::string text = "GPU";
  for (int index = 0; index < kRecordUuidBytes; ++index) {
    if (index == 0 || (index >= 4 && index <= 10 && index % 2 == 0)) text += '-';
    text += fmt::format("{:02x}", bytes[index]);
  }
  return text;
}

void describe_process(const RecordHeader& header, Trace& trace) {
  constexpr std::uint64_t kMostCounted = std::uint64_t{1} << 40U;
  trace.dropped = static_cast<std::int64_t>(std::min(header.dropped, kMostCounted));
  trace.untimed = static_cast<std::int64_t>(std::min(header.untimed, kMostCounted));
  if (header.boot_id[0] != '\0') trace.boot_id = header_text(header.boot_id);
  const std::string reason = header_text(header.reason);
  if (header.state == kRecordDeclined) {
    trace.declined = reason;
  } else if (!reason.empty()) {
    trace.cut_short = fmt::format("in process {}, {}", header.pid, reason);
  } else if (header.state != kRecordFinished) {
    trace.cut_short = fmt::format("process {} died before its last flush, or is still running", header.pid);
  }
}

Result<void> read_entries(const Descriptor& file, std::uint64_t expected, Trace& trace,
                          ReadingBudget& budget) {
  std::array<std::string, kRecordDevices> keys;
  for (std::size_t device = 0; device < keys.size(); ++device) keys[device] = std::to_string(device);
  std::vector<RecordEntry> entries(kEntriesAtOnce);
  for (auto offset = static_cast<off_t>(sizeof(RecordHeader));;) {
    const ssize_t bytes = pread(file.get(), entries.data(), entries.size() * sizeof(RecordEntry), offset);
    if (bytes < 0) return fail("{}", errno_text());
    const std::size_t count = static_cast<std::size_t>(bytes) / sizeof(RecordEntry);
    if (count == 0 && expected > 0) trace.cut_short = trace.path + " is cut short";
    if (count == 0) return {};
    expected -= std::min<std::uint64_t>(expected, count);
    offset += static_cast<off_t>(count * sizeof(RecordEntry));
    for (std::size_t index = 0; index < count; ++index) {
      const auto [start, packed] = entries[index];
      if ((packed & 3U) > kRecordMemset || start > kLatestTraceNs) return fail("it is damaged");
      auto added = budget.add(trace, keys[(packed >> kRecordDeviceShift) % kRecordDevices],
                              static_cast<std::int64_t>(start),
                              static_cast<std::int64_t>(start + (packed >> kRecordLengthShift)),
                              static_cast<WorkKind>(packed & 3U));
      if (!added) return added;
    }
  }
}

}  // namespace

Result<Trace> read_record_file(const std::string& path, ReadingBudget& budget) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail("{}", errno_text());
  Trace trace{.path = path, .method = "cupti", .clock = TraceClock::monotonic};
  RecordHeader header{};
  const bool has_header = pread(file.get(), &header, sizeof header, 0) == sizeof header;
  if (std::memcmp(header.magic, WATTLAP_RECORD_MAGIC, sizeof header.magic) != 0)
    return fail("it is not a trace that wattlap wrote");
  if (!has_header) return fail("it is cut short inside its header");
  if (header.version != kRecordVersion) return fail("it is from a later wattlap; upgrade this one");
  describe_process(header, trace);
  if (const auto read = read_entries(file, header.entries, trace, budget); !read) return failure_of(read);
  for (TraceDevice& device : trace.devices) {
    device.uuid = uuid_text(header.uuids[*parse_integer<std::size_t>(device.key)]);
    device.origin = fmt::format("process {}", header.pid);
  }
  return trace;
}

}  // namespace wattlap
