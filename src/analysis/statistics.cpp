#include "analysis/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <boost/math/tools/toms748_solve.hpp>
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

/// Welch's test of whether one mean is `factor` times the other.
struct WelchTest {
  WelchTest(const Estimate& measured, const Estimate& baseline, double factor)
      : difference(measured.mean - factor * baseline.mean) {
    const auto measured_count = static_cast<double>(measured.count);
    const auto baseline_count = static_cast<double>(baseline.count);
    const double own = std::pow(*measured.stddev, 2) / measured_count;
    const double other = std::pow(factor * *baseline.stddev, 2) / baseline_count;
    error = std::sqrt(own + other);
    if (error > 0)
      freedom = 1 / (std::pow(own / (own + other), 2) / (measured_count - 1) +
                     std::pow(other / (own + other), 2) / (baseline_count - 1));
  }

  Interval ci95() const { return interval_around(difference, error, freedom); }

  /// Above 0 when the test rejects the factor.
  double excess() const { return std::abs(difference) - ci95().width() / 2; }

  double difference;
  double error = 0;
  double freedom = 1;
};

/// Fieller's interval: every ratio that Welch's test does not reject. Scaling the difference's interval
/// instead would leave out the noise of the baseline, which is the divisor.
std::optional<Interval> ratio_interval(const Estimate& measured, const Estimate& baseline) {
  constexpr double kFarthestFactor = 1e6;
  const double ratio = measured.mean / baseline.mean;
  if (*measured.stddev == 0 && *baseline.stddev == 0) return Interval{ratio, ratio};
  const auto excess = [&](double factor) { return WelchTest(measured, baseline, factor).excess(); };
  const auto end_toward = [&](double outside) {
    // Searching on the right side of 1 keeps the interval and the test of no change in agreement.
    double inside = ratio;
    if (std::min(inside, outside) < 1 && 1 < std::max(inside, outside))
      (excess(1) > 0 ? outside : inside) = 1;
    if (excess(outside) <= 0) return outside;
    if (excess(inside) >= 0) return inside;
    std::uintmax_t steps = 100;
    return boost::math::tools::toms748_solve(excess, std::min(inside, outside), std::max(inside, outside),
                                             boost::math::tools::eps_tolerance<double>(40), steps)
        .first;
  };
  const double far = std::max(ratio, 1.0) * kFarthestFactor;
  if (excess(far) <= 0) return std::nullopt;
  return Interval{end_toward(0), end_toward(far)};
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

bool differ_clearly(const Estimate& a, const Estimate& b) {
  if (!a.stddev || !b.stddev) return std::abs(a.mean - b.mean) > kNoiseOfOneRound * std::max(a.mean, b.mean);
  // The 95% point lies between these, and is slow to work out for each pair of a thousand points.
  constexpr double kLeastPoint = 1.95;
  constexpr double kGreatestPoint = 12.71;
  const WelchTest test(a, b, 1);
  const double size = std::abs(test.difference);
  return size > kLeastPoint * test.error && (size > kGreatestPoint * test.error || test.excess() > 0);
}

NoisyRatio::NoisyRatio(const std::vector<double>& measured, const std::vector<double>& baseline)
    : ratio(estimate_mean(measured).mean / estimate_mean(baseline).mean),
      freedom(static_cast<double>(measured.size() + baseline.size() - 2)) {
  double squares = 0;
  double weight = 0;
  for (std::vector<double> logs : {measured, baseline}) {
    for (double& value : logs) value = std::log(value);
    squares += std::pow(estimate_mean(logs).stddev.value_or(0), 2) * static_cast<double>(logs.size() - 1);
    weight += 1 / static_cast<double>(logs.size());
  }
  if (freedom > 0) log_error = std::sqrt(squares / freedom * weight);
}

double NoisyRatio::quantile(double chance) const {
  return ratio * std::exp(t_exceeded_with(1 - chance, freedom) * log_error);
}

double t_exceeded_with(double chance, double freedom) {
  return quantile(complement(StudentsT(freedom), chance));
}

double median_of(std::vector<double> values) {
  return boost::math::statistics::median(values);
}

Change compare_means(const Estimate& measured, const Estimate& baseline) {
  Change change{.difference = measured.mean - baseline.mean};
  if (baseline.mean > 0) change.ratio = measured.mean / baseline.mean;
  if (!measured.stddev || !baseline.stddev) return change;

  const WelchTest test(measured, baseline, 1);
  change.difference_ci95 = test.ci95();
  change.significant = test.excess() > 0;
  if (test.error > 0)
    change.p_value = 2 * cdf(complement(StudentsT(test.freedom), std::abs(test.difference) / test.error));
  if (change.ratio && *change.ratio < 1e100) change.ratio_ci95 = ratio_interval(measured, baseline);
  return change;
}

}  // namespace wattlap
