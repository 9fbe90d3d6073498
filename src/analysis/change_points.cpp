#include "analysis/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/statistics.hpp"

namespace wattlap {
namespace {

/// However quiet a series is, a smaller step is within the error of a round's figures.
constexpr double kSmallestStep = 0.01;
constexpr double kLeastNoise = 1e-4;
constexpr double kOutlierDeviations = 3;
/// A split whose squared score is within this of the best one's is about as likely.
constexpr double kPlausibleLoss = 7;

/// From the differences between neighbours, which a step barely touches. The largest are steps and outliers.
double noise_of(const std::vector<double>& logs) {
  constexpr double kMediansToDrop = 7;
  std::vector<double> jumps;
  for (std::size_t index = 1; index < logs.size(); ++index)
    jumps.push_back(std::abs(logs[index] - logs[index - 1]));
  const double widest = kMediansToDrop * median_of(jumps);
  std::erase_if(jumps, [&](double jump) { return jump > widest; });
  const double squares = std::inner_product(jumps.begin(), jumps.end(), jumps.begin(), 0.0);
  return std::max(std::sqrt(squares / static_cast<double>(2 * jumps.size())), kLeastNoise);
}

/// Running sums of the values, each pulled to near the median of its neighbours, so that an outlier is no
/// level.
std::vector<double> sums_without_outliers(const std::vector<double>& logs, double noise) {
  constexpr std::ptrdiff_t kWidth = 2 * kShortestLevel - 1;
  std::vector<double> sums{0};
  for (std::ptrdiff_t index = 0; index < std::ssize(logs); ++index) {
    const auto from =
        logs.begin() + std::clamp(index - kWidth / 2, std::ptrdiff_t{0}, std::ssize(logs) - kWidth);
    const double median = median_of({from, from + kWidth});
    sums.push_back(sums.back() + std::clamp(logs[static_cast<std::size_t>(index)],
                                            median - kOutlierDeviations * noise,
                                            median + kOutlierDeviations * noise));
  }
  return sums;
}

class Segmenter {
 public:
  Segmenter(const std::vector<double>& logs, double false_alarm)
      : noise_(noise_of(logs)), sums_(sums_without_outliers(logs, noise_)) {
    // Overlapping stretches are far from independent tests, and differences give less than full freedom.
    const auto count = static_cast<double>(logs.size());
    threshold_ = t_exceeded_with(false_alarm / (4 * count), 2 * (count - 1) / 3);
  }

  Segmentation run() const {
    std::vector<std::size_t> edges{0, sums_.size() - 1};
    for (std::size_t part = 0; part + 1 < edges.size();) {
      const Split split = best_seeded_split(edges[part], edges[part + 1]);
      if (split.score > threshold_) {
        edges.insert(edges.begin() + static_cast<std::ptrdiff_t>(part) + 1, split.index);
      } else {
        ++part;
      }
    }
    // Each step is placed again between its neighbours, and dropped if the whole of their levels does not
    // bear it out.
    Segmentation result{.noise = noise_};
    for (std::size_t next = 2, from = 0; next < edges.size(); ++next) {
      const Split split = best_split(from, edges[next]);
      if (split.score <= threshold_ || std::abs(step_at(from, split.index, edges[next])) < kSmallestStep)
        continue;
      result.steps.push_back(with_range(from, split, edges[next]));
      from = split.index;
    }
    return result;
  }

 private:
  struct Split {
    double score = 0;
    std::size_t index = 0;
  };

  double step_at(std::size_t from, std::size_t index, std::size_t to) const {
    return (sums_[to] - sums_[index]) / static_cast<double>(to - index) -
           (sums_[index] - sums_[from]) / static_cast<double>(index - from);
  }

  double score_of(std::size_t from, std::size_t index, std::size_t to) const {
    const double weight = static_cast<double>((index - from) * (to - index)) / static_cast<double>(to - from);
    return std::abs(step_at(from, index, to)) * std::sqrt(weight) / noise_;
  }

  Split best_split(std::size_t from, std::size_t to) const {
    Split best;
    for (std::size_t index = from + kShortestLevel; index + kShortestLevel <= to; ++index) {
      if (const double score = score_of(from, index, to); score > best.score) best = {score, index};
    }
    return best;
  }

  /// Over the whole, a step up and one back would hide each other. So halves, quarters and so on are tried
  /// too.
  Split best_seeded_split(std::size_t from, std::size_t to) const {
    Split best;
    for (std::size_t length = to - from; length >= 2 * kShortestLevel; length /= 2) {
      for (std::size_t start = from; start + length / 2 < to; start += length / 2) {
        if (const Split split = best_split(start, std::min(start + length, to)); split.score > best.score)
          best = split;
      }
    }
    return best;
  }

  ChangePoint with_range(std::size_t from, const Split& split, std::size_t to) const {
    ChangePoint step{split.index, split.index, split.index};
    for (std::size_t index = from + 1; index < to; ++index) {
      if (std::pow(split.score, 2) - std::pow(score_of(from, index, to), 2) > kPlausibleLoss) continue;
      step.earliest = std::min(step.earliest, index);
      step.latest = std::max(step.latest, index);
    }
    return step;
  }

  double noise_;
  std::vector<double> sums_;
  double threshold_ = 0;
};

}  // namespace

Segmentation find_steps(const std::vector<double>& values, double false_alarm) {
  if (values.size() < 2 * kShortestLevel) return {};
  std::vector<double> logs(values.size());
  std::transform(values.begin(), values.end(), logs.begin(), [](double value) { return std::log(value); });
  return Segmenter(logs, false_alarm).run();
}

}  // namespace wattlap
