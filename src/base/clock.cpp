#include "base/clock.hpp"

#include <algorithm>
#include <ctime>
#include <limits>

#include "base/file.hpp"
#include "base/text.hpp"

namespace wattlap {

std::int64_t nanoseconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

ClockReadings read_clocks() {
  return {.boot_id = std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or(""))),
          .realtime_ns = nanoseconds_on(CLOCK_REALTIME),
          .monotonic_ns = nanoseconds_on(CLOCK_MONOTONIC),
          .boottime_ns = nanoseconds_on(CLOCK_BOOTTIME)};
}

double unix_time_sec() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

int poll_timeout_ms(Instant deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<std::int64_t>(left, 0, std::numeric_limits<int>::max()));
}

}  // namespace wattlap
