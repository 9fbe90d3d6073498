#include "health/observation.hpp"

#include <algorithm>

namespace wattlap {

const CardObservation* Observation::find(int gpu) const {
  const auto found =
      std::find_if(cards.begin(), cards.end(), [&](const CardObservation& card) { return card.gpu == gpu; });
  return found == cards.end() ? nullptr : &*found;
}

std::optional<std::string> why_silent(const Source& source, const Result<void>& outcome,
                                      const Sample& sample) {
  if (!source.is_direct())
    return outcome ? std::optional<std::string>("amd-smi leaves it out") : std::nullopt;
  // A driver fails as a whole, naming a card, when each card does. Any other failure is its own.
  const std::string& error = outcome ? sample.card_error : outcome.error().message;
  if (!error.starts_with("card ")) return std::nullopt;
  return error.substr(error.find(": ") + 2);
}

}  // namespace wattlap
