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

}  // namespace wattlap
