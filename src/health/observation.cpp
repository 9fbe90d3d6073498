#include "health/observation.hpp"

#include <algorithm>

#include "device/amdgpu/metrics_table.hpp"

namespace wattlap {

const CardObservation* Observation::find(int gpu) const {
  const auto found =
      std::find_if(cards.begin(), cards.end(), [&](const CardObservation& card) { return card.gpu == gpu; });
  return found == cards.end() ? nullptr : &*found;
}

void add_health_readings(const std::vector<Card>& node, const std::map<int, HealthReadings>& readings,
                         CardObservation& card) {
  for (const Card& each : node) {
    const auto found = readings.find(each.number());
    if (found == readings.end()) continue;
    if (each.number() == card.gpu) card.health = found->second;
    if (each.name.value_or("") != card.model) continue;
    card.most_links_of_its_model = std::max(card.most_links_of_its_model, found->second.links_up);
    card.most_lanes_of_its_model = std::max(card.most_lanes_of_its_model, found->second.pcie.lanes);
  }
}

std::optional<std::string> why_silent(const Source& source, const Result<void>& outcome,
                                      const Sample& sample) {
  if (!source.is_direct())
    return outcome ? std::optional<std::string>("amd-smi leaves it out") : std::nullopt;
  // A driver fails as a whole, naming a card, when each card does. Any other failure is its own.
  const std::string& error = outcome ? sample.card_error : outcome.error().message;
  if (!error.starts_with("card ")) return std::nullopt;
  // A table that we cannot make out may only be newer than we are.
  using Verdict = amdgpu::MetricsTable::Verdict;
  for (const Verdict verdict : {Verdict::unknown_version, Verdict::wrong_size, Verdict::inconsistent}) {
    if (error.ends_with(amdgpu::describe(verdict))) return std::nullopt;
  }
  return error.substr(error.find(": ") + 2);
}

}  // namespace wattlap
