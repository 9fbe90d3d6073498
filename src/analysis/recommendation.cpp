#include "analysis/recommendation.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/recommendation_caveats.hpp"

namespace wattlap {
namespace {

/// Published cards run up to a tenth over their lowest caps.
constexpr double kMostOverCap = 1.25;

void add_latency_of_repeats(SettingResult& result, const std::vector<const Trial*>& repeats,
                            const std::string& name, double limit_ms) {
  std::vector<double> values;
  for (const Trial* trial : repeats) {
    if (trial->latency_ms.contains(name)) values.push_back(trial->latency_ms.at(name));
  }
  const Figure mean = values.size() == repeats.size() ? Figure(estimate_mean(values).mean) : std::nullopt;
  result.latency_ms[name] = mean;
  if (!mean || !within_limit(*mean, limit_ms)) result.misses.push_back(metric::kLatency + name);
  if (mean) result.strain = std::max(result.strain.value_or(0), *mean / limit_ms);
  if (std::any_of(values.begin(), values.end(), [&](double ms) { return !within_limit(ms, limit_ms); }))
    result.missed_by_repeat.push_back(name);
}

/// A rack must be able to feed every card at its cap, whatever they drew in this round.
void fit_into_budget(SettingResult& result, const Trial& trial, std::vector<double> times,
                     const RecommendOptions& options) {
  const auto nodes_in_round = static_cast<double>(trial.nodes);
  Fleet fleet{.cards_in_node = trial.cards.value_or(1) / nodes_in_round,
              .cards_known = trial.cards.has_value(),
              .at_cap = trial.point.power_cap_w.has_value()};
  const double drawn_w = result.energy_j.mean / result.time_s.mean / nodes_in_round;
  fleet.node_power_w = options.node_overhead_w.value_or(0) +
                       (fleet.at_cap ? fleet.cards_in_node * *trial.point.power_cap_w : drawn_w);
  const double copies = std::floor(*options.power_budget_w / (fleet.node_power_w * nodes_in_round) + 1e-9);
  fleet.nodes = copies * nodes_in_round;
  fleet.work_per_second = copies / result.time_s.mean;
  result.fleet = fleet;
  if (copies < 1) result.misses.emplace_back("power_budget");
  for (double& time : times) time /= std::max(copies, 1.0);
  result.cost = estimate_mean(times);
}

FrontierPoint frontier_point(const SettingResult& result, const std::vector<const Trial*>& repeats,
                             const std::optional<std::string>& kind) {
  std::vector<double> speeds;
  std::map<std::string, std::vector<double>> latencies;
  for (const Trial* trial : repeats) {
    speeds.push_back(kind ? trial->work.at(*kind) / *trial->time_s : *trial->time_s);
    for (const auto& [name, ms] : trial->latency_ms) latencies[name].push_back(ms);
  }
  FrontierPoint point{result.point.text(), result.point, estimate_mean(speeds), result.energy_j};
  for (const auto& [name, values] : latencies) {
    if (values.size() == repeats.size()) point.latency_ms[name] = estimate_mean(values);
  }
  return point;
}

SettingResult average_repeats(const std::vector<const Trial*>& repeats,
                              const Recommendation& recommendation) {
  SettingResult result{.point = repeats.front()->varied};
  if (recommendation.swept) result.setting = *repeats.front()->setting(*recommendation.swept);
  std::vector<double> energies;
  std::vector<double> times;
  for (const Trial* trial : repeats) {
    const double units = recommendation.kind_of_work ? trial->work.at(*recommendation.kind_of_work) : 1;
    energies.push_back(*trial->energy_j / units);
    times.push_back(*trial->time_s / units);
    result.origins.push_back(trial->origin);
  }
  result.energy_j = estimate_mean(energies);
  result.time_s = estimate_mean(times);
  result.cost = recommendation.options.seeks_least_energy() ? result.energy_j : result.time_s;
  if (recommendation.options.power_budget_w)
    fit_into_budget(result, *repeats.front(), times, recommendation.options);
  const auto [least, most] = std::minmax_element(energies.begin(), energies.end());
  result.energy_spread = *most / *least - 1;
  for (const auto& [name, limit_ms] : recommendation.options.max_latency_ms)
    add_latency_of_repeats(result, repeats, name, limit_ms);
  return result;
}

void hold_against_baseline(Recommendation& recommendation) {
  std::vector<SettingResult>& settings = recommendation.settings;
  const Figure max_slowdown = recommendation.options.max_slowdown;
  const auto fastest = std::min_element(settings.begin(), settings.end(), [](const auto& a, const auto& b) {
    return a.time_s.mean < b.time_s.mean;
  });
  recommendation.baseline_index = recommendation.several_axes
                                      ? static_cast<std::size_t>(fastest - settings.begin())
                                      : settings.size() - 1;
  const double energy_j = recommendation.baseline().energy_j.mean;
  const double time_s = recommendation.baseline().time_s.mean;
  for (SettingResult& result : settings) {
    result.energy_saving = 1 - result.energy_j.mean / energy_j;
    result.slowdown = result.time_s.mean / time_s - 1;
    if (max_slowdown)
      result.strain = std::max(result.strain.value_or(0), (1 + result.slowdown) / (1 + *max_slowdown));
    if (max_slowdown && !within_limit(result.time_s.mean, time_s * (1 + *max_slowdown)))
      result.misses.insert(result.misses.begin(), "slowdown");
  }
}

Recommendation::Outcome choose_setting(Recommendation& recommendation) {
  std::vector<SettingResult>& settings = recommendation.settings;
  Figure least;
  for (const SettingResult& result : settings) {
    if (result.misses.empty() && (!least || result.cost.mean < *least)) least = result.cost.mean;
  }
  if (!least) return Recommendation::Outcome::none_meets_limits;
  if (settings.size() == 1) return Recommendation::Outcome::one_setting;
  const auto lowest_within = [&](double margin) {
    const auto found = std::find_if(settings.begin(), settings.end(), [&](const SettingResult& result) {
      return result.misses.empty() && within_limit(result.cost.mean, *least * (1 + margin));
    });
    return static_cast<std::size_t>(found - settings.begin());
  };
  recommendation.least_energy_index = lowest_within(0);
  recommendation.best_index = lowest_within(recommendation.options.energy_margin.value_or(0));
  const SettingResult& best = settings[recommendation.best_index];
  for (SettingResult& result : settings)
    result.ties_with_best =
        &result != &best && result.misses.empty() && !differ_clearly(result.cost, best.cost);
  return Recommendation::Outcome::found;
}

}  // namespace

Result<void> RecommendOptions::check() const {
  if (power_budget_w && objective == Objective::energy)
    return fail("--power-budget seeks the most work, and so does not go with --objective energy");
  if (node_overhead_w && !power_budget_w) return fail("--node-overhead goes with --power-budget");
  if (energy_margin && !seeks_least_energy())
    return fail("--energy-margin goes only with the objective of least energy");
  return {};
}

Result<Recommendation> recommend_from_trials(std::vector<Trial> trials, const RecommendOptions& options,
                                             std::optional<Swept> swept) {
  auto sifted = sift_trials(std::move(trials), swept);
  if (!sifted) return failure_of(sifted);
  Recommendation recommendation{.options = options,
                                .swept = sifted->swept,
                                .several_axes = sifted->several_axes,
                                .kind_of_work = sifted->kind_of_work,
                                .left_out = std::move(sifted->left_out),
                                .warnings = std::move(sifted->warnings)};
  if (sifted->usable.empty()) return recommendation;
  for (const Trial& trial : sifted->usable) {
    if (options.power_budget_w && !trial.cards && trial.point.power_cap_w &&
        *trial.energy_j / *trial.time_s > kMostOverCap * *trial.point.power_cap_w)
      return fail("{} drew more than one card can at its cap, so a power budget needs the column num_gpus",
                  trial.origin);
  }

  std::map<OperatingPoint, std::vector<const Trial*>> repeats_by_point;
  for (const Trial& trial : sifted->usable) repeats_by_point[trial.varied].push_back(&trial);
  std::vector<FrontierPoint> points;
  for (const auto& [point, repeats] : repeats_by_point) {
    const SettingResult& result =
        recommendation.settings.emplace_back(average_repeats(repeats, recommendation));
    points.push_back(frontier_point(result, repeats, recommendation.kind_of_work));
    if (!std::isnormal(result.energy_j.mean) || !std::isnormal(result.time_s.mean))
      return fail("{}: its energy, time or work is out of range", result.origins.front());
  }
  std::vector<std::string> limited;
  limited.reserve(options.max_latency_ms.size());
  for (const auto& limit : options.max_latency_ms) limited.push_back(limit.first);
  recommendation.frontier = find_frontier(std::move(points), recommendation.kind_of_work, limited);
  hold_against_baseline(recommendation);
  recommendation.outcome = choose_setting(recommendation);
  add_caveats(recommendation, sifted->usable);
  return recommendation;
}

}  // namespace wattlap
