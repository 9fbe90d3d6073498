#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "report/report.hpp"

namespace wattlap {

/// What repeats of one measurement say of its true mean.
struct Estimate {
  std::size_t count = 0;
  double mean = 0;
  std::optional<double> stddev;  ///< Of the sample, with n - 1. These two need two repeats.
  std::optional<Interval> ci95;  ///< By Student's t.
};

/// `values` must not be empty.
Estimate estimate_mean(const std::vector<double>& values);

/// One mean against another, by Welch's t-test, which does not take their variances as equal.
struct Change {
  double difference = 0;
  std::optional<double> ratio;  ///< Unless the baseline is 0.
  // The rest need two repeats on each side.
  std::optional<Interval> difference_ci95;
  std::optional<Interval> ratio_ci95;  ///< Empty too if the baseline is too noisy to be told from 0.
  std::optional<double> p_value;
  std::optional<bool> significant;  ///< The interval leaves out "no change".
};

Change compare_means(const Estimate& measured, const Estimate& baseline);

/// A single round says nothing of its noise, so differences within the tolerance of our figures are taken for
/// that.
constexpr double kNoiseOfOneRound = 0.03;

/// By Welch's test at 95%, where both have repeats.
bool differ_clearly(const Estimate& a, const Estimate& b);

/// The ratio of two sets of positive values that have the same relative noise. Pooling it lets one side be a
/// single round.
struct NoisyRatio {
  double ratio = 1;
  double log_error = 0;
  double freedom = 0;  ///< 0 if neither side has repeats.

  NoisyRatio(const std::vector<double>& measured, const std::vector<double>& baseline);
  /// The true ratio is below this with the given chance. It needs some freedom.
  double quantile(double chance) const;
};

/// The value that Student's t passes with this chance.
double t_exceeded_with(double chance, double freedom);

/// `values` must not be empty.
double median_of(std::vector<double> values);

}  // namespace wattlap
