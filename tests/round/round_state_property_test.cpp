// Whole rounds on a card whose truth is known, with any windows, work and faults.
#include "support/random_card.hpp"

namespace wattlap {
namespace {

struct TrueWindow {
  int from_ms = 0;
  int to_ms = 0;
  std::string kind;
  double work = 0;
};

struct TrueSums {
  double joules = 0;
  double seconds = 0;
  double limited_sec = 0;
  double work = 0;

  void add(const ModelCard& card, const TrueWindow& window) {
    joules += card.joules(window.from_ms, window.to_ms);
    seconds += (window.to_ms - window.from_ms) / 1e3;
    limited_sec += card.limited_sec(window.from_ms, window.to_ms);
    work += window.work;
  }
};

bool is_null_or_within(Figure published, double truth, double share) {
  return !published || std::abs(*published / truth - 1) <= share;
}

std::vector<TrueWindow> random_windows() {
  std::vector<TrueWindow> windows;
  for (int ms = pick(100, 500), left = pick(1, 4); left > 0; --left) {
    const int from_ms = ms + (one_in(3) && !windows.empty() ? 0 : pick(20, 600));
    ms = from_ms + pick(300, 2500);
    windows.push_back({from_ms, ms, one_in(2) ? "input" : "output", static_cast<double>(pick(1, 5000))});
  }
  return windows;
}

/// Some markers are seen late, and admit it. Gives whether any was.
bool play(const std::vector<TrueWindow>& windows, ModelRound& round) {
  bool any_late = false;
  for (std::size_t index = 0; index < windows.size(); ++index) {
    const TrueWindow& window = windows[index];
    const int late_ms = one_in(8) ? pick(1, 250) : 0;
    any_late = any_late || late_ms > 0;
    round.mark(window.from_ms + late_ms, Phase::measured, {.late = std::chrono::milliseconds(late_ms)});
    const Counts counts{.work = {{window.kind, window.work}}};
    const bool runs_into_next = index + 1 < windows.size() && windows[index + 1].from_ms == window.to_ms;
    const bool prints_after = !runs_into_next && one_in(2);
    if (!prints_after) round.state->add_counts(Origin::output, counts);
    if (runs_into_next) continue;
    round.mark(window.to_ms, Phase::finished);
    if (prints_after) round.state->add_counts(Origin::output, counts);
    if (one_in(2)) continue;
    round.mark(window.to_ms + 5, one_in(2) ? Phase::warmup : Phase::eval);
    round.state->add_counts(Origin::output, counts);
  }
  round.mark(windows.back().to_ms + 250, std::nullopt);
  return any_late;
}

void every_figure_is_right_or_null() {
  const std::vector<TrueWindow> windows = random_windows();
  bool has_fault = false;
  const ModelCard model = random_card(windows.back().to_ms + 300, has_fault);
  ModelRound round(model);
  round.has_stale_tables = true;
  round.context.scope = {.cards = {{.partitions = {{.number = 0}}}}, .named = true};
  const bool any_late = play(windows, round);
  const Report report = round.report();

  TrueSums all;
  std::map<std::string, TrueSums> by_kind;
  RC_ASSERT(report.windows.size() == windows.size());
  for (std::size_t index = 0; index < windows.size(); ++index) {
    const TrueWindow& window = windows[index];
    all.add(model, window);
    by_kind[window.kind].add(model, window);
    RC_LOG() << "window " << window.from_ms << " to " << window.to_ms << " ms has "
             << model.joules(window.from_ms, window.to_ms) << " J, and is given "
             << report.windows[index].energy_j.value_or(0) << "\n";
    RC_ASSERT(report.windows[index].work.at(window.kind) == window.work);
    RC_ASSERT(
        is_null_or_within(report.windows[index].energy_j, model.joules(window.from_ms, window.to_ms), 0.03));
  }
  RC_ASSERT(is_null_or_within(report.measured_sec, all.seconds, 0.03));
  RC_ASSERT(is_null_or_within(report.energy_j, all.joules, 0.03));
  RC_ASSERT(is_null_or_within(report.avg_power_w, all.joules / all.seconds, 0.05));
  for (const auto& [kind, sums] : by_kind) {
    RC_ASSERT(report.work.at(kind) == sums.work);
    RC_ASSERT(is_null_or_within(report.joules_per.at(kind), sums.joules / sums.work, 0.03));
    RC_ASSERT(is_null_or_within(report.per_second.at(kind), sums.work / sums.seconds, 0.031));
  }
  const CardReport& card = report.per_gpu.at(0);
  if (const auto bounds = card.power_throttle_bounds) {
    const double unseen = has_fault ? 0.02 : 1e-9;
    const double share = all.limited_sec / all.seconds;
    RC_ASSERT(bounds->low - unseen <= share && share <= bounds->high + unseen);
    RC_ASSERT(card.power_throttle_fraction.has_value() == pins_share(*bounds));
  }
  const bool whole = report.energy_j && report.avg_power_w && card.power_throttle_fraction;
  RC_ASSERT(whole || has_fault || any_late);
  RC_ASSERT(whole || round.codes().size() > round.codes().count("power_throttled"));
}

TEST(RoundStateProperty, EveryFigureIsRightOrNullWithAReason) {
  check_property(every_figure_is_right_or_null, 300);
}

}  // namespace
}  // namespace wattlap
