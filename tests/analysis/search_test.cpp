#include "analysis/search.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "base/csv_reader.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "support/real_data.hpp"

namespace wattlap {
namespace {

struct Searched {
  Recommendation answer;
  std::map<std::size_t, std::size_t> rounds_at;
  std::size_t rounds = 0;
};

Searched search(const SearchGrid& grid, const RecommendOptions& options,
                const std::function<Trial(std::size_t)>& run) {
  Searched result{*recommend_from_trials({}, options)};
  std::vector<SearchedRound> rounds;
  std::vector<Trial> trials;
  while (const auto point = next_point(grid, rounds, result.answer)) {
    trials.push_back(run(*point));
    trials.back().origin = std::to_string(++result.rounds);
    rounds.push_back({*point, trials.back().origin});
    ++result.rounds_at[*point];
    result.answer = *recommend_from_trials(trials, options);
  }
  return result;
}

/// By workload, and then by setting.
std::map<std::string, std::map<double, Trial>> published_sweeps() {
  std::map<std::string, std::map<double, Trial>> sweeps;
  for (const std::string& path : paths_matching(real_data("measurements") / "{cap,clock}_*.csv")) {
    auto reader = CsvReader::open(path, {"time_s", "energy_j"});
    while (*reader->next_row()) {
      const auto cell = [&](const char* key) {
        return reader->column(key) ? std::string(reader->cell(*reader->column(key))) : "";
      };
      const Trial trial{.point = {parse_number(cell("power_cap_w")), parse_number(cell("core_clock_mhz"))},
                        .energy_j = parse_number(cell("energy_j")),
                        .time_s = parse_number(cell("time_s"))};
      sweeps[path + cell("gpu") + cell("num_gpus") + cell("workload")]
            [*parse_number(cell("power_cap_w") + cell("core_clock_mhz"))] = trial;
    }
  }
  return sweeps;
}

TEST(Search, EndsNearTheBestOfPublishedSweepsInHalfTheRounds) {
  if (!exists(real_data("measurements"))) GTEST_SKIP() << "no published sweeps; set WATTLAP_REAL_DATA";
  int sweeps = 0;
  int near = 0;
  for (const auto& [name, by_setting] : published_sweeps()) {
    if (by_setting.size() < 8) continue;
    std::vector<Trial> grid;
    double least = HUGE_VAL;
    for (const auto& [setting, trial] : by_setting)
      least = std::min(least, *grid.emplace_back(trial).energy_j);
    const Searched found =
        search({{{.size = grid.size()}}}, {}, [&](std::size_t point) { return grid[point]; });
    EXPECT_LE(2 * found.rounds, grid.size()) << name;
    ASSERT_NE(found.answer.best(), nullptr) << name;
    ++sweeps;
    near += found.answer.best()->energy_j.mean <= 1.02 * least ? 1 : 0;
  }
  RecordProperty("near", fmt::format("{} of {}", near, sweeps));
  EXPECT_EQ(sweeps, 119);
  EXPECT_GE(near, 0.95 * sweeps);
}

/// Eight loads by eight caps. Past a load of 64 the server runs out of memory.
Trial serving(std::size_t point) {
  const double load = 1U << (point / 8);
  const double cap_w = 700 + 100 * static_cast<double>(point % 8);
  const double rate = 12000 * load / (load + 32) * std::sqrt((cap_w - 450) / 950);
  return {.defect = load > 64 ? std::optional(Defect{Warn::round_failed, "it failed"}) : std::nullopt,
          .point = {cap_w, {}, {{"load", fmt::format("{}", load)}}},
          .cards = 8,
          .energy_j = 8 * cap_w,
          .time_s = 1,
          .work = {{"tokens", rate}},
          .latency_ms = {{"p99_itl", 1000 * load / rate}}};
}

TEST(Search, FindsTheGridsBestPointForEachObjectiveUnderALatencyLimit) {
  const SearchGrid grid{{{SearchAxis::Kind::number, 8}, {SearchAxis::Kind::card_setting, 8}}};
  std::vector<Trial> all;
  all.reserve(grid.points());
  for (std::size_t point = 0; point < grid.points(); ++point) all.push_back(serving(point));
  for (RecommendOptions options : {RecommendOptions{},
                                   {.objective = Objective::throughput},
                                   {.power_budget_w = 400e3},
                                   {.max_slowdown = 0.3}}) {
    for (const double limit_ms : {3.5, 5.0, 7.0, 10.0, 100.0}) {
      options.max_latency_ms["p99_itl"] = limit_ms;
      const Recommendation truth = *recommend_from_trials(all, options);
      const Searched found = search(grid, options, serving);
      EXPECT_LE(found.rounds, 32U);
      ASSERT_EQ(found.answer.outcome, truth.outcome) << limit_ms;
      if (truth.best() == nullptr) continue;
      EXPECT_NEAR(found.answer.best()->cost.mean / truth.best()->cost.mean, 1, 0.02)
          << limit_ms << ": " << truth.best()->point.text();
    }
  }
}

TEST(Search, RepeatsOnlyThePointsThatTie) {
  const std::vector<double> energies{130, 112, 100, 101, 110, 120, 130, 140};
  int calls = 0;
  const Searched found = search({{{.size = 8}}, 3}, {}, [&](std::size_t point) {
    return Trial{.point = {700 + 100.0 * static_cast<double>(point)},
                 .energy_j = energies[point] + ++calls % 3,
                 .time_s = 1};
  });
  for (const auto& [point, rounds] : found.rounds_at)
    EXPECT_EQ(rounds > 1, point == 2 || point == 3) << point;
}

}  // namespace
}  // namespace wattlap
