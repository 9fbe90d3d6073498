#include "analysis/recommendation.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/recommendation_caveats.hpp"

namespace wattlap {
namespace {

void add_latency_of_repeats(SettingResult& result, const std::vector<const Trial*>& repeats,
                            const std::string& name, double limit_ms) {
  std::vector<double> values;
  for (const Trial* trial : repeats) {
    if (trial->latency_ms.contains(name)) values.push_back(trial->latency_ms.at(name));
  }
  const Figure mean = values.size() == repeats.size() ? Figure(estimate_mean(values).mean) : std::nullopt;
  result.latency_ms[name] = mean;
  if (!mean || !within_limit(*mean, limit_ms)) result.misses.push_back(metric::kLatency + name);
  if (std::any_of(values.begin(), values.end(), [&](double ms) { return !within_limit(ms, limit_ms); }))
    result.missed_by_repeat.push_back(name);
}

SettingResult average_repeats(double setting, const std::vector<const Trial*>& repeats,
                              const Recommendation& recommendation) {
  SettingResult result{.setting = setting};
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
  const auto [least, most] = std::minmax_element(energies.begin(), energies.end());
  result.energy_spread = *most / *least - 1;
  for (const auto& [name, limit_ms] : recommendation.options.max_latency_ms)
    add_latency_of_repeats(result, repeats, name, limit_ms);
  return result;
}

void hold_against_highest(std::vector<SettingResult>& settings, Figure max_slowdown) {
  const double energy_j = settings.back().energy_j.mean;
  const double time_s = settings.back().time_s.mean;
  for (SettingResult& result : settings) {
    result.energy_saving = 1 - result.energy_j.mean / energy_j;
    result.slowdown = result.time_s.mean / time_s - 1;
    if (max_slowdown && !within_limit(result.time_s.mean, time_s * (1 + *max_slowdown)))
      result.misses.insert(result.misses.begin(), "slowdown");
  }
}

Recommendation::Outcome choose_setting(Recommendation& recommendation) {
  const std::vector<SettingResult>& settings = recommendation.settings;
  Figure least;
  for (const SettingResult& result : settings) {
    if (result.misses.empty() && (!least || result.energy_j.mean < *least)) least = result.energy_j.mean;
  }
  if (!least) return Recommendation::Outcome::none_meets_limits;
  if (settings.size() == 1) return Recommendation::Outcome::one_setting;
  const auto lowest_within = [&](double margin) {
    const auto found = std::find_if(settings.begin(), settings.end(), [&](const SettingResult& result) {
      return result.misses.empty() && within_limit(result.energy_j.mean, *least * (1 + margin));
    });
    return static_cast<std::size_t>(found - settings.begin());
  };
  recommendation.least_energy_index = lowest_within(0);
  recommendation.best_index = lowest_within(recommendation.options.energy_margin.value_or(0));
  return Recommendation::Outcome::found;
}

}  // namespace

Result<Recommendation> recommend_from_trials(std::vector<Trial> trials, const RecommendOptions& options,
                                             std::optional<Swept> swept) {
  auto sifted = sift_trials(std::move(trials), swept);
  if (!sifted) return failure_of(sifted);
  Recommendation recommendation{.options = options,
                                .swept = sifted->swept,
                                .kind_of_work = sifted->kind_of_work,
                                .left_out = std::move(sifted->left_out),
                                .warnings = std::move(sifted->warnings)};
  if (sifted->usable.empty()) return recommendation;

  std::map<double, std::vector<const Trial*>> repeats_by_setting;
  for (const Trial& trial : sifted->usable)
    repeats_by_setting[*trial.setting(*sifted->swept)].push_back(&trial);
  for (const auto& [setting, repeats] : repeats_by_setting) {
    recommendation.settings.push_back(average_repeats(setting, repeats, recommendation));
    const SettingResult& result = recommendation.settings.back();
    if (!std::isnormal(result.energy_j.mean) || !std::isnormal(result.time_s.mean))
      return fail("{}: its energy, time or work is out of range", result.origins.front());
  }
  hold_against_highest(recommendation.settings, options.max_slowdown);
  recommendation.outcome = choose_setting(recommendation);
  add_caveats(recommendation, sifted->usable);
  return recommendation;
}

}  // namespace wattlap
