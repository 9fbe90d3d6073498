#pragma once

#include <nlohmann/json_fwd.hpp>

#include "device/selection.hpp"

namespace wattlap {

struct DaemonCards {
  Inventory inventory;  ///< All of the node's, since masks count through those.
  std::vector<Card> watched;
};

/// What a card is stored under: its address, since numbers can change; else its number.
std::string lasting_name(const Card& card);

/// Which cards a client means, as the daemon is to work them out.
struct Selector {
  std::optional<std::string> gpus;
  std::optional<std::string> allocation;  ///< Numbers as the runtime and the scheduler count them.
  Environment masks;

  /// With this process's masks.
  static Selector of(const std::optional<CardList>& gpus);

  /// Fails if that leaves no card.
  Result<Scope> resolve(const DaemonCards& cards) const;
};

void to_json(nlohmann::json& document, const Selector& selector);
void from_json(const nlohmann::json& document, Selector& selector);

}  // namespace wattlap
