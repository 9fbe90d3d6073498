// Whose work a card did, going by the processes that held it.
#pragma once

#include <map>
#include <vector>

#include "base/saved.hpp"
#include "round/lineage.hpp"

namespace wattlap {

struct Assessment;

struct CardUser {
  pid_t pid = 0;
  double vram_bytes = 0;
  Descent descent;

  WATTLAP_SAVED(pid, vram_bytes, descent)
};

using CardUsers = std::map<int, std::vector<CardUser>>;

/// Rules out the cards that served a stranger, and notes where the command's energy cannot be told from
/// another's.
void settle_ownership(const CardUsers& holders, Assessment& assessment);

}  // namespace wattlap
