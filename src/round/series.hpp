// Running summaries of sampled values. None grows with the number of samples.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "base/clock.hpp"
#include "base/saved.hpp"
#include "telemetry/integral.hpp"

namespace wattlap {

/// A card at this activity or more is doing work.
constexpr double kWorkingBusyFraction = 0.05;

/// The least, mean and greatest of some values.
class Summary {
 public:
  void add(double value) {
    min_ = count_ == 0 ? value : std::min(min_, value);
    max_ = count_ == 0 ? value : std::max(max_, value);
    sum_ += value;
    ++count_;
  }

  std::int64_t count() const { return count_; }
  std::optional<double> min() const { return if_any(min_); }
  std::optional<double> max() const { return if_any(max_); }
  std::optional<double> mean() const {
    return if_any(sum_ / static_cast<double>(std::max<std::int64_t>(count_, 1)));
  }

  /// The value, if there was one and it never changed.
  std::optional<double> constant() const { return min_ == max_ ? min() : std::nullopt; }

  WATTLAP_SAVED(count_, sum_, min_, max_)

 private:
  std::optional<double> if_any(double value) const {
    return count_ > 0 ? std::optional(value) : std::nullopt;
  }

  std::int64_t count_ = 0;
  double sum_ = 0;
  double min_ = 0;
  double max_ = 0;
};

/// The longest time that went without a reading. Times count from 0, and never go back.
class Coverage {
 public:
  void add(double at_sec) {
    longest_gap_sec_ = longest_gap_sec(at_sec);
    last_sec_ = at_sec;
  }

  double longest_gap_sec(double end_sec) const { return std::max(longest_gap_sec_, end_sec - last_sec_); }

  WATTLAP_SAVED(last_sec_, longest_gap_sec_)

 private:
  double last_sec_ = 0;
  double longest_gap_sec_ = 0;
};

/// One sampled quantity. Samples come more often early in a window, so its mean is weighted by time.
struct Series {
  RunningIntegral values;
  Coverage coverage;

  void add(double at_sec, std::optional<double> value) {
    if (!value) return;
    values.add(at_sec, *value);
    coverage.add(at_sec);
  }

  WATTLAP_SAVED(values, coverage)
};

/// From the first sample that shows work to the last, in any phase.
class ActiveRegion {
 public:
  struct Extent {
    double start_sec = 0;
    double stop_sec = 0;
    Series power_w;  ///< Its time counts from the start.

    WATTLAP_SAVED(start_sec, stop_sec, power_w)
  };

  void add(double at_sec, std::optional<double> busy_fraction, std::optional<double> watts) {
    const bool active = busy_fraction >= kWorkingBusyFraction;
    if (!extent_ && !active) return;
    if (!extent_) extent_ = {at_sec, at_sec, {}};
    running_.add(at_sec - extent_->start_sec, watts);
    if (active) extent_ = {extent_->start_sec, at_sec, running_};
  }

  const std::optional<Extent>& extent() const { return extent_; }

  WATTLAP_SAVED(extent_, running_)

 private:
  std::optional<Extent> extent_;
  Series running_;
};

/// The least-squares line through some values against time.
class Trend {
 public:
  void add(double at_sec, double value);

  /// How far the line rises from the first value's time to the last's.
  double rise() const { return spread_ > 0 ? together_ / spread_ * (last_sec_ - first_sec_) : 0; }

  WATTLAP_SAVED(count_, first_sec_, last_sec_, mean_sec_, mean_value_, spread_, together_)

 private:
  double count_ = 0;
  double first_sec_ = 0;
  double last_sec_ = 0;
  double mean_sec_ = 0;
  double mean_value_ = 0;
  double spread_ = 0;
  double together_ = 0;
};

/// The median of some durations, to within 5%. Unlike a mean, one very slow read does not move it.
class TypicalDuration {
 public:
  void add(Duration duration);
  double seconds() const;

  WATTLAP_SAVED(counts_, total_)

 private:
  std::array<std::int64_t, 256> counts_{};
  std::int64_t total_ = 0;
};

}  // namespace wattlap
