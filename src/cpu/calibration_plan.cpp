#include "cpu/calibration_plan.hpp"

#include <fmt/core.h>

#include <set>

namespace wattlap {
namespace {

using StressPair = std::array<Stress, 2>;

constexpr std::array<StressPair, 4> kMixes{{{Stress::integer, Stress::floating_point},
                                            {Stress::floating_point, Stress::memory},
                                            {Stress::l2, Stress::memory_latency},
                                            {Stress::l3, Stress::integer}}};

/// The members of each group take the two loops in turn. No step if no group has two members.
void add_mix(const StressPair& pair, const std::vector<std::vector<int>>& groups, const char* shared,
             std::vector<CalibrationStep>& steps) {
  CalibrationStep step{fmt::format("{}+{} sharing {}", kStressNames.at(static_cast<std::size_t>(pair[0])),
                                   kStressNames.at(static_cast<std::size_t>(pair[1])), shared)};
  for (const std::vector<int>& group : groups) {
    for (std::size_t index = 0; group.size() > 1 && index < group.size(); ++index)
      step.plan.push_back({group[index], pair.at(index % 2)});
  }
  if (!step.plan.empty()) steps.push_back(std::move(step));
}

}  // namespace

std::vector<CalibrationStep> plan_calibration(const Topology& topology) {
  const std::vector<int> cpus = topology.spread();
  std::vector<CalibrationStep> steps{{"idle"}};
  for (std::size_t stress = 0; stress < kStressNames.size(); ++stress) {
    for (const std::size_t count : std::set<std::size_t>{1, (cpus.size() + 1) / 2, cpus.size()}) {
      steps.push_back({std::string(kStressNames.at(stress))});
      for (std::size_t index = 0; index < count; ++index)
        steps.back().plan.push_back({cpus[index], static_cast<Stress>(stress)});
    }
  }
  std::vector<std::vector<int>> on_one_cache;
  std::vector<std::vector<int>> on_one_core;
  for (const auto& cores : topology.caches) {
    on_one_cache.emplace_back();
    for (const std::vector<int>& threads : cores) on_one_cache.back().push_back(threads.front());
    on_one_core.insert(on_one_core.end(), cores.begin(), cores.end());
  }
  for (const StressPair& pair : kMixes) {
    add_mix(pair, on_one_cache, "a cache", steps);
    add_mix(pair, on_one_core, "a core", steps);
  }
  steps.push_back({"idle"});
  return steps;
}

}  // namespace wattlap
