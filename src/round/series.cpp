#include "round/series.hpp"

#include <cmath>

namespace wattlap {
namespace {

constexpr double kShortestSec = 1e-6;
constexpr double kBucketsPerDoubling = 8;

}  // namespace

void TypicalDuration::add(Duration duration) {
  const double doublings = std::log2(std::max(to_seconds(duration), kShortestSec) / kShortestSec);
  ++counts_[std::min(static_cast<std::size_t>(doublings * kBucketsPerDoubling), counts_.size() - 1)];
  ++total_;
}

double TypicalDuration::seconds() const {
  std::int64_t seen = 0;
  for (std::size_t bucket = 0; total_ > 0 && bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (2 * seen >= total_)
      return kShortestSec * std::exp2((static_cast<double>(bucket) + 0.5) / kBucketsPerDoubling);
  }
  return 0;
}

void Trend::add(double at_sec, double value) {
  if (count_++ == 0) first_sec_ = at_sec;
  last_sec_ = at_sec;
  const double from_mean_sec = at_sec - mean_sec_;
  mean_sec_ += from_mean_sec / count_;
  mean_value_ += (value - mean_value_) / count_;
  spread_ += from_mean_sec * (at_sec - mean_sec_);
  together_ += from_mean_sec * (value - mean_value_);
}

}  // namespace wattlap
