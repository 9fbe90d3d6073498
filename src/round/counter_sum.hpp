#pragma once

#include <cstdint>
#include <optional>

#include "device/readings.hpp"

namespace wattlap {

/// A counter's change, summed over the windows that it was read across.
///
/// Nothing flags a failure. A window that was not read is simply not counted, and a sum that
/// misses a window is never handed out.
class CounterSum {
 public:
  void add_window(std::optional<std::uint64_t> change) {
    if (!change || __builtin_add_overflow(sum_, *change, &sum_)) return;
    ++windows_read_;
  }

  std::int64_t windows_read() const { return windows_read_; }

  std::optional<std::uint64_t> over_all(std::int64_t windows_total) const {
    if (windows_total == 0 || windows_read_ != windows_total) return std::nullopt;
    return sum_;
  }

 private:
  std::uint64_t sum_ = 0;
  std::int64_t windows_read_ = 0;
};

/// How a card's counters changed across one window. Each is empty unless it was soundly read.
struct CounterChange {
  std::optional<std::uint64_t> ticks;
  PerCause<std::optional<std::uint64_t>> limited_ticks;
  std::optional<std::uint64_t> energy_uj;

  /// Whether the ticks fit the time that passed, at their usual rate. Too few may mean a stall.
  enum class Pace { unknown, usual, too_few_ticks } pace = Pace::unknown;

  static CounterChange between(const Counters& open, const ReadSpan& opened, const Counters& close,
                               const ReadSpan& closed);

  std::optional<double> share(std::size_t cause) const;
};

}  // namespace wattlap
