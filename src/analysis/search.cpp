#include "analysis/search.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

namespace wattlap {
namespace {

/// With fewer, a search learns nothing.
constexpr std::size_t kFewestPointsTried = 4;
constexpr std::size_t kRoundsToSettleATie = 3;
/// Figures are modelled as logarithms, so these are fractions.
constexpr double kRoundNoise = 0.01;
constexpr double kImprovementNotWorthARound = 1e-4;
/// The strain that stands for a failed round, and its negative for a good one that has no limits.
constexpr double kStrainOfFailure = 0.5;

/// What is expected of a figure before any round. The one for energy was fitted to published sweeps: it is
/// least about a quarter of the way up the range of caps, and changes little.
struct Prior {
  double best_place;
  double bowl;   ///< How steeply it rises away from there.
  double slope;  ///< How much it may tilt along a setting of the cards.
};
constexpr Prior kEnergyPrior{0.25, 0.5, 0.05};
constexpr Prior kSpeedPrior{1, 0.3, 0.3};
constexpr Prior kBudgetPrior{0.25, 0.5, 0.2};

double matern(double distance) {
  const double scaled = std::sqrt(5.0) * distance;
  return (1 + scaled + scaled * scaled / 3) * std::exp(-scaled);
}

double chance_below(double deviations) {
  return 0.5 * std::erfc(-deviations / std::numbers::sqrt2);
}

/// A Gaussian process over the grid, conditioned on one point at a time.
class Surface {
 public:
  Surface(const SearchGrid& grid, const Prior& prior) : grid_(grid), prior_(prior) {
    for (std::size_t point = 0; point < grid.points(); ++point) {
      std::vector<double>& place = places_.emplace_back(grid.axes.size(), 0.5);
      double& mean = mean_.emplace_back();
      for (std::size_t axis = grid.axes.size(), rest = point; axis-- > 0; rest /= grid.axes[axis].size) {
        const std::size_t size = grid.axes[axis].size;
        if (size > 1) place[axis] = static_cast<double>(rest % size) / static_cast<double>(size - 1);
        // A slight pull makes the search begin in the middle of a param's range.
        mean += grid.axes[axis].kind == SearchAxis::Kind::card_setting
                    ? prior.bowl * std::pow(place[axis] - prior.best_place, 2)
                    : 1e-3 * std::abs(place[axis] - 0.5);
      }
      variance_.push_back(covariance(point, point));
    }
  }

  void observe(std::size_t point, double value, std::size_t rounds) {
    if (factors_.empty()) {
      const double level = value - mean_[point];
      for (double& mean : mean_) mean += level;
    }
    const double spread =
        std::sqrt(std::max(variance_[point], 0.0) + kRoundNoise * kRoundNoise / static_cast<double>(rounds));
    const double surprise = (value - mean_[point]) / spread;
    std::vector<double> factor(mean_.size());
    for (std::size_t other = 0; other < factor.size(); ++other) {
      factor[other] = covariance(point, other);
      for (const std::vector<double>& earlier : factors_) factor[other] -= earlier[point] * earlier[other];
      factor[other] /= spread;
      mean_[other] += factor[other] * surprise;
      variance_[other] -= factor[other] * factor[other];
    }
    factors_.push_back(std::move(factor));
  }

  double mean(std::size_t point) const { return mean_[point]; }
  double chance_of_less(std::size_t point, double value) const {
    return chance_below((value - mean_[point]) / deviation(point));
  }

  double expected_improvement(std::size_t point, double least) const {
    const double z = (least - mean_[point]) / deviation(point);
    return deviation(point) * (z * chance_below(z) + std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi));
  }

 private:
  double deviation(std::size_t point) const {
    return std::sqrt(std::max(variance_[point], 0.0) + kRoundNoise * kRoundNoise);
  }

  /// Each axis has an effect of its own, which for a param can be large. Together they add a small one.
  double covariance(std::size_t a, std::size_t b) const {
    constexpr double kJointEffect = 0.07;
    constexpr double kJointReach = 0.4;
    constexpr double kParamReach = 0.8;
    double own = 1;
    double joint = kJointEffect * kJointEffect;
    for (std::size_t axis = 0; axis < grid_.axes.size(); ++axis) {
      const SearchAxis::Kind kind = grid_.axes[axis].kind;
      const double x = places_[a][axis];
      const double y = places_[b][axis];
      const double distance = kind == SearchAxis::Kind::word && x != y ? 1 : std::abs(x - y);
      joint *= matern(distance / kJointReach);
      own += kind == SearchAxis::Kind::card_setting ? prior_.slope * prior_.slope * (x - 0.5) * (y - 0.5)
                                                    : matern(distance / kParamReach);
    }
    return own + joint;
  }

  const SearchGrid& grid_;
  Prior prior_;
  std::vector<std::vector<double>> places_;  ///< From 0 to 1 on each axis.
  std::vector<double> mean_;
  std::vector<double> variance_;
  std::vector<std::vector<double>> factors_;
};

struct TriedPoint {
  std::size_t rounds = 0;
  const SettingResult* result = nullptr;  ///< The best of its windows, if its rounds have several.
};

using TriedPoints = std::map<std::size_t, TriedPoint>;

TriedPoints points_tried(const std::vector<SearchedRound>& rounds, const Recommendation& so_far) {
  TriedPoints tried;
  std::map<std::string, std::size_t> point_of;
  for (const SearchedRound& round : rounds) {
    ++tried[round.point].rounds;
    point_of[round.origin] = round.point;
  }
  const auto rank = [](const SettingResult& each) {
    return std::pair(!each.misses.empty(),
                     each.misses.empty() ? each.cost.mean : each.strain.value_or(HUGE_VAL));
  };
  for (const SettingResult& result : so_far.settings) {
    for (const std::string& origin : result.origins) {
      const SettingResult*& best = tried[point_of.at(origin)].result;
      if (best == nullptr || rank(result) < rank(*best)) best = &result;
    }
  }
  return tried;
}

double log_strain(const SettingResult* result) {
  if (result == nullptr) return kStrainOfFailure;
  const bool misses = !result->misses.empty();
  if (result->strain > 0.0 && misses == (result->strain > 1.0)) return std::log(*result->strain);
  return misses ? kStrainOfFailure : -kStrainOfFailure;
}

std::optional<std::size_t> most_promising(const SearchGrid& grid, const TriedPoints& tried,
                                          const RecommendOptions& options) {
  const Prior& for_work = options.power_budget_w ? kBudgetPrior : kSpeedPrior;
  Surface cost(grid, options.seeks_least_energy() ? kEnergyPrior : for_work);
  Surface strain(grid, kSpeedPrior);
  Figure least;
  bool is_limited = options.max_slowdown || !options.max_latency_ms.empty();
  for (const auto& [point, each] : tried) {
    strain.observe(point, log_strain(each.result), each.rounds);
    is_limited = is_limited || log_strain(each.result) > 0;
    if (each.result == nullptr) continue;
    const double value = std::log(each.result->cost.mean);
    cost.observe(point, value, each.rounds);
    if (each.result->misses.empty()) least = std::min(least.value_or(value), value);
  }
  std::optional<std::size_t> next;
  double most = least ? kImprovementNotWorthARound : -HUGE_VAL;
  for (std::size_t point = 0; point < grid.points(); ++point) {
    if (tried.contains(point)) continue;
    const double allowed = is_limited ? strain.chance_of_less(point, 0) : 1;
    double promise = least ? allowed * cost.expected_improvement(point, *least) : allowed;
    if (tried.empty()) promise = -cost.mean(point);
    if (promise <= most) continue;
    next = point;
    most = promise;
  }
  return next;
}

/// Over several axes a slowdown is against the fastest point, so that must be found first, whatever its
/// latency.
std::optional<std::size_t> maybe_faster(const SearchGrid& grid, const TriedPoints& so_far) {
  std::deque<SettingResult> by_time;
  TriedPoints tried;
  for (const auto& [point, each] : so_far)
    tried[point] = {each.rounds, each.result == nullptr
                                     ? nullptr
                                     : &by_time.emplace_back(SettingResult{.cost = each.result->time_s})};
  return most_promising(grid, tried, {.objective = Objective::throughput});
}

/// Of the best and those that tie with it, the one with the fewest rounds.
std::optional<std::size_t> most_doubtful(const SearchGrid& grid, const TriedPoints& tried,
                                         const SettingResult* best) {
  std::vector<std::pair<std::size_t, std::size_t>> rivals;
  for (const auto& [point, each] : tried) {
    if (each.result != nullptr && (each.result == best || each.result->ties_with_best))
      rivals.emplace_back(each.rounds, point);
  }
  if (rivals.size() < 2) return std::nullopt;
  const auto [rounds, point] = *std::min_element(rivals.begin(), rivals.end());
  return rounds < grid.most_rounds_at_a_point() ? std::optional(point) : std::nullopt;
}

}  // namespace

std::size_t SearchGrid::points() const {
  std::size_t count = 1;
  for (const SearchAxis& axis : axes) count *= axis.size;
  return count;
}

std::size_t SearchGrid::most_rounds() const {
  return std::max(points() * repeats / 2, std::min(points(), kFewestPointsTried));
}

std::size_t SearchGrid::most_rounds_at_a_point() const {
  return std::max(repeats, kRoundsToSettleATie);
}

std::optional<std::size_t> next_point(const SearchGrid& grid, const std::vector<SearchedRound>& rounds,
                                      const Recommendation& so_far) {
  if (rounds.size() >= grid.most_rounds()) return std::nullopt;
  const TriedPoints tried = points_tried(rounds, so_far);
  // A slowdown is measured against the top of the grid.
  if (so_far.options.max_slowdown && !tried.contains(grid.points() - 1)) return grid.points() - 1;
  const std::size_t most_points = SearchGrid{grid.axes}.most_rounds();
  if (so_far.options.max_slowdown &&
      (grid.axes.size() > 1 || grid.axes.front().kind != SearchAxis::Kind::card_setting) &&
      2 * tried.size() < most_points) {
    if (const auto faster = maybe_faster(grid, tried)) return faster;
  }
  const bool may_explore = tried.size() < most_points || so_far.best() == nullptr;
  const auto next = may_explore ? most_promising(grid, tried, so_far.options) : std::nullopt;
  return next ? next : most_doubtful(grid, tried, so_far.best());
}

}  // namespace wattlap
