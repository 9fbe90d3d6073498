#include "analysis/recommendation_caveats.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/numbers.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr double kCloseEnergy = 0.05;
constexpr double kSameTime = 0.02;
constexpr double kSpreadTooWideForRepeats = 0.25;

class Caveats {
 public:
  explicit Caveats(Recommendation& recommendation) : result_(recommendation) {}

  void of_baseline() {
    if (result_.several_axes) return;
    double highest = result_.settings.back().setting;
    for (const Trial& trial : result_.left_out)
      highest = std::max(highest, trial.setting(*result_.swept).value_or(0));
    if (highest == result_.settings.back().setting) return;
    warn(Warn::baseline_left_out, "{} has no usable round, so saving and slowdown are against {}",
         setting_text(*result_.swept, highest), name(result_.settings.back()));
  }

  void of_fixed_duration() {
    if (result_.kind_of_work || !result_.options.max_latency_ms.empty()) return;
    bool saves = false;
    for (const SettingResult& each : result_.settings) {
      if (std::abs(each.slowdown) > kSameTime) return;
      saves = saves || each.energy_saving > kCloseEnergy;
    }
    if (saves) {
      warn(Warn::same_time,
           "every setting took the same time; if the benchmark runs for a fixed time, a lower one may just "
           "have done less, "
           "so count its work (--work) or give --max-latency");
    }
  }

  void of_repeats() {
    const auto widest =
        std::max_element(result_.settings.begin(), result_.settings.end(),
                         [](const auto& a, const auto& b) { return a.energy_spread < b.energy_spread; });
    if (widest->energy_spread <= kSpreadTooWideForRepeats) return;
    warn(Warn::unlike_repeats, "the repeats at {} differ by {} in energy; are they of one workload?",
         name(*widest), wording::relative(widest->energy_spread));
  }

  void of_latency(const std::string& latency, const std::vector<Trial>& usable) {
    std::set<std::string> known;
    for (const Trial& trial : usable) {
      for (const auto& [each, ms] : trial.latency_ms) known.insert(each);
    }
    std::vector<std::string> unread;
    for (const SettingResult& each : result_.settings) {
      if (!each.latency_ms.at(latency)) unread.push_back(name(each));
    }
    if (!known.contains(latency)) {
      warn(Warn::latency_unread, "no round has the latency '{}'{}", latency,
           known.empty() ? "" : "; they have " + some_of({known.begin(), known.end()}));
    } else if (!unread.empty()) {
      warn(Warn::latency_unread, "the latency '{}' is unread in a round at {}, which counts as a miss",
           latency, some_of(unread, ""));
    }
  }

  void of_best(const SettingResult& best) {
    std::vector<const SettingResult*> rivals;
    for (const SettingResult& each : result_.settings) {
      if (&each != &best && each.misses.empty()) rivals.push_back(&each);
    }
    if (result_.options.seeks_least_energy() && !result_.several_axes) {
      of_close_settings(best, rivals);
      // With a margin, the best was not chosen for being ahead.
      if (!rivals.empty() && result_.best_index == result_.least_energy_index) of_runner_up(best, rivals);
    }
    for (const std::string& latency : best.missed_by_repeat) {
      warn(Warn::latency_borderline, "at {} the mean of '{}' meets its limit, but not every repeat does",
           name(best), latency);
    }
    of_edge(best, "power cap", [](const OperatingPoint& point) { return point.power_cap_w; });
    of_edge(best, "clock limit", [](const OperatingPoint& point) { return point.clock_mhz; });
    for (const auto& param : best.point.params)
      of_edge(best, param.first,
              [&](const OperatingPoint& point) { return parse_number(point.params.at(param.first)); });
  }

 private:
  /// `place` is along one axis, and is nothing for a value that has no order.
  template <typename Place>
  void of_edge(const SettingResult& best, const std::string& axis, Place place) {
    std::set<Figure> places;
    for (const SettingResult& each : result_.settings) places.insert(place(each.point));
    const bool is_lowest = place(best.point) == *places.begin();
    if (places.contains(std::nullopt) || (!is_lowest && place(best.point) != *places.rbegin())) return;
    warn(Warn::at_edge, "{} {} the {} {} measured, so a {} one may be better still", name(best),
         result_.several_axes ? "has" : "is", is_lowest ? "lowest" : "highest", axis,
         is_lowest ? "lower" : "higher");
  }

  void of_close_settings(const SettingResult& best, const std::vector<const SettingResult*>& rivals) {
    std::vector<std::string> close;
    const SettingResult* fastest = &best;
    for (const SettingResult* rival : rivals) {
      if (!within_limit(std::abs(rival->energy_j.mean / best.energy_j.mean - 1), kCloseEnergy)) continue;
      close.push_back(name(*rival));
      if (rival->time_s.mean < fastest->time_s.mean) fastest = rival;
    }
    if (close.empty()) return;
    const std::string quicker = fmt::format("; {} takes {} less time", name(*fastest),
                                            wording::relative(1 - fastest->time_s.mean / best.time_s.mean));
    warn(Warn::close_settings, "{} {} within 5% of the energy at {}{}", some_of(close, ""),
         close.size() == 1 ? "is" : "are", name(best), fastest == &best ? "" : quicker);
  }

  void of_runner_up(const SettingResult& best, const std::vector<const SettingResult*>& rivals) {
    const SettingResult* second = *std::min_element(
        rivals.begin(), rivals.end(), [](auto* a, auto* b) { return a->energy_j.mean < b->energy_j.mean; });
    const Change change = compare_means(best.energy_j, second->energy_j);
    if (change.significant.value_or(true)) return;
    warn(Warn::no_clear_best,
         "the repeats show no clear difference in energy between {} and the runner-up, {}", name(best),
         name(*second));
  }

  static std::string name(const SettingResult& each) { return each.point.text(); }

  template <typename... Args>
  void warn(Warn code, fmt::format_string<Args...> format, Args&&... args) {
    result_.warnings.push_back({code, {}, fmt::format(format, std::forward<Args>(args)...)});
  }

  Recommendation& result_;
};

}  // namespace

void add_caveats(Recommendation& recommendation, const std::vector<Trial>& usable) {
  Caveats caveats(recommendation);
  caveats.of_baseline();
  caveats.of_repeats();
  caveats.of_fixed_duration();
  for (const auto& [latency, limit_ms] : recommendation.options.max_latency_ms)
    caveats.of_latency(latency, usable);
  if (const SettingResult* best = recommendation.best()) caveats.of_best(*best);
}

}  // namespace wattlap
