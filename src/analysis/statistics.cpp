#include "analysis/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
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
