#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "base/environment.hpp"
#include "device/card.hpp"

namespace wattlap {

struct MaskOutcome {
  /// The partitions that the command can see. Nothing when no mask is set, or when it could not be mapped.
  std::optional<std::set<int>> visible;
  /// How many devices an unmapped mask leaves, at most.
  std::optional<std::size_t> unmapped_count;
  std::vector<Notice> notices;
};

/// For a card of which only a MIG instance was chosen.
inline Notice shared_by_instances(int gpu) {
  return {Warn::shared_card, gpu,
          "its MIG instances share one power reading, so its figures include whatever ran on the others"};
}

/// Every vendor's masks.
std::set<std::string_view> mask_variables();

/// Those of its variables that bear on which cards are chosen.
Environment masks_in(const Environment& environment);

/// The masks that choose these cards, which are numbered as a scheduler does.
Environment masks_for_allocation(const Inventory& inventory, const std::string& list);

/// Does what the cards' runtime does with its masks. See `Vendor`.
MaskOutcome apply_masks(const Inventory& inventory, const Environment& environment);

}  // namespace wattlap
