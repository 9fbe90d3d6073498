#include "analysis/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace wattlap {
namespace {

/// Plain doubles are exact enough, and several times quicker than the long doubles of the default.
using StudentsT = boost::math::students_t_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

Interval interval_around(double centre, double standard_error, double degrees_of_freedom) {
  const double half =
      standard_error > 0 ? quantile(StudentsT(degrees_of_freedom), 0.975) * standard_error : 0;
  return {centre - half, centre + half};
}

}  // namespace

Estimate estimate_mean(const std::vector<double>& values) {
  // Welford's sums, with which equal values give exactly no spread.
  Estimate estimate;
  double squares = 0;
  for (const double value : values) {
    const double step = value - estimate.mean;
    estimate.mean += step / static_cast<double>(++estimate.count);
    squares += step * (value - estimate.mean);
  }
  if (estimate.count < 2) return estimate;
  const auto count = static_cast<double>(estimate.count);
  estimate.stddev = std::sqrt(squares / (count - 1));
  estimate.ci95 = interval_around(estimate.mean, *estimate.stddev / std::sqrt(count), count - 1);
  return estimate;
}

Change compare_means(const Estimate& measured, const Estimate& baseline) {
  Change change{.difference = measured.mean - baseline.mean};
  if (baseline.mean > 0) change.ratio = measured.mean / baseline.mean;
  if (!measured.stddev || !baseline.stddev) return change;

  const auto count_of = [](const Estimate& side) { return static_cast<double>(side.count); };
  const auto variance_of_mean = [&](const Estimate& side) {
    return *side.stddev * *side.stddev / count_of(side);
  };
  const double variance = variance_of_mean(measured) + variance_of_mean(baseline);
  const double error = std::sqrt(variance);
  if (error > 0) {
    const auto weight_of = [&](const Estimate& side) {
      return std::pow(variance_of_mean(side) / variance, 2) / (count_of(side) - 1);
    };
    const double freedom = 1 / (weight_of(measured) + weight_of(baseline));
    change.difference_ci95 = interval_around(change.difference, error, freedom);
    change.p_value = 2 * cdf(complement(StudentsT(freedom), std::abs(change.difference) / error));
  } else {
    change.difference_ci95 = {change.difference, change.difference};
  }
  const auto [low, high] = *change.difference_ci95;
  change.significant = low > 0 || high < 0;
  if (change.ratio) change.ratio_ci95 = {1 + low / baseline.mean, 1 + high / baseline.mean};
  return change;
}

}  // namespace wattlap
