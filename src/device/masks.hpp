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
  return {"shared_card", gpu,
          "its MIG instances share one power reading, so its figures include whatever ran on the others"};
}

/// Those of its variables that choose cards.
Environment masks_in(const Environment& environment);

/// On NVIDIA only CUDA_VISIBLE_DEVICES counts. On AMD this does what the ROCm runtime does:
/// ROCR_VISIBLE_DEVICES filters and reorders the devices, then HIP_VISIBLE_DEVICES (or else
/// CUDA_VISIBLE_DEVICES) counts from 0 through what is left.
MaskOutcome apply_masks(const Inventory& inventory, const Environment& environment);

}  // namespace wattlap
