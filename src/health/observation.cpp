#include "health/observation.hpp"

#include <algorithm>

#include "device/backend.hpp"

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

std::optional<std::string> why_silent(const Source& source, const Result<void>& outcome, const Sample& sample,
                                      int gpu) {
  if (!source.backend().names_failed_cards)
    return outcome ? std::optional(std::string(source.name()) + " leaves it out") : std::nullopt;
  const CardFailure* failure = sample.failure_for(gpu);
  return failure == nullptr || failure->may_be_sound ? std::nullopt : std::optional(failure->why);
}

}  // namespace wattlap
