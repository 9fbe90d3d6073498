#include "analysis/merge_health.hpp"

#include <algorithm>
#include <array>

namespace wattlap {

void merge_health(const Report& node, const std::map<int, int>& numbers, Report& merged) {
  if (!node.health && !merged.health) return;
  if (!merged.health) merged.health = {.status = merged.nodes->empty() ? Health::pass : Health::unknown};
  const HealthReport added = node.health.value_or(HealthReport{});
  HealthReport& health = *merged.health;
  const auto rank = [](const Code<Health>& status) {
    constexpr std::array kFromWorst{Health::fail, Health::warn, Health::unknown, Health::pass};
    return std::find(kFromWorst.begin(), kFromWorst.end(), status) - kFromWorst.begin();
  };
  if (rank(added.status) < rank(health.status)) health.status = added.status;
  health.window_sec = std::max(health.window_sec, added.window_sec);
  const auto append = [&](const auto& from, auto& to) {
    for (auto entry : from) {
      entry.gpu =
          entry.gpu && numbers.contains(*entry.gpu) ? std::optional(numbers.at(*entry.gpu)) : std::nullopt;
      to.push_back(std::move(entry));
    }
  };
  append(added.incidents, health.incidents);
  append(added.passed, health.passed);
  append(added.not_checked, health.not_checked);
  std::stable_partition(health.incidents.begin(), health.incidents.end(),
                        [](const IncidentReport& incident) { return incident.severity == Health::fail; });
}

}  // namespace wattlap
