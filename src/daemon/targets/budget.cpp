#include "daemon/targets/budget.hpp"

#include <algorithm>
#include <cmath>

namespace wattlap {
namespace {

constexpr double kThrottledShare = 0.05;
constexpr double kNearCap = 0.97;
constexpr double kHeadroom = 1.15;
/// An idle card keeps this share of its most, so that work can begin on it and be seen to be throttled.
constexpr double kIdleShare = 0.25;
constexpr double kNoiseShare = 0.02;

double request_of(const Claim& claim, double even_share_w) {
  const CardLoad& load = claim.load;
  // Not every card has throttle counters.
  const bool throttled = load.throttle_share >= kThrottledShare || load.peak_w >= kNearCap * claim.cap_w;
  const double wish =
      !load.peak_w ? claim.cap_w
                   : std::max(kHeadroom * *load.peak_w, std::min(kIdleShare * claim.most_w, even_share_w));
  return std::clamp(throttled ? claim.most_w : wish, claim.least_w, claim.most_w);
}

/// Raises the lowest first, each within its own bounds, until they sum to the budget.
std::vector<double> fill(double budget_w, const std::vector<double>& from, const std::vector<double>& to) {
  std::vector<double> caps(from.size());
  const auto fits_at = [&](double level) {
    double sum = 0;
    for (std::size_t index = 0; index < caps.size(); ++index)
      sum += caps[index] = std::clamp(level, from[index], to[index]);
    return sum <= budget_w;
  };
  double low = 0;
  for (double high = std::floor(budget_w) + 1; high - low > 1;) {
    const double middle = std::floor((low + high) / 2);
    (fits_at(middle) ? low : high) = middle;
  }
  fits_at(low);
  return caps;
}

}  // namespace

std::vector<double> share_out(double budget_w, std::span<const Claim> claims) {
  std::vector<double> least;
  std::vector<double> requests;
  std::vector<double> most;
  for (const Claim& claim : claims) {
    least.push_back(std::ceil(claim.least_w));
    most.push_back(std::max(least.back(), std::floor(claim.most_w)));
    requests.push_back(
        std::clamp(std::round(request_of(claim, budget_w / static_cast<double>(claims.size()))), least.back(),
                   most.back()));
  }
  const std::vector<double> granted = fill(budget_w, least, requests);
  return granted == requests ? fill(budget_w, requests, most) : granted;
}

bool is_worth_changing(double budget_w, std::span<const Claim> claims, std::span<const double> caps_w) {
  double sum = 0;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    const Claim& claim = claims[index];
    sum += claim.cap_w;
    if (claim.cap_w > claim.most_w || std::abs(caps_w[index] - claim.cap_w) > kNoiseShare * claim.cap_w)
      return true;
  }
  return sum > budget_w;
}

}  // namespace wattlap
