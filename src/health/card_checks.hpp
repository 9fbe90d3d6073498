#pragma once

#include <span>

#include "health/observation.hpp"

namespace wattlap {

/// One card over one window.
struct CardWindowSeen {
  const CardObservation* before;  ///< Null without a window.
  const CardObservation& now;
  const CardObservation* xids_from;
  double seconds = 0;
};

struct Finding {
  enum class Outcome { passed, not_checked, warn, fail };
  Outcome outcome = Outcome::passed;
  std::string text;  ///< Why it was not checked; or what was seen, the threshold, and what to do.
};

struct CardCheck {
  const char* system;
  const char* name;  ///< Unique.
  Finding (*judge)(const CardWindowSeen&);
};

std::span<const CardCheck> card_checks();

constexpr std::uint64_t kRetiredPagesToFail = 63;
constexpr std::uint64_t kRemappedRowsToWarn = 512;

/// What an XID means for the card. Those that a faulty program causes pass.
Finding judge_xid(int xid);

}  // namespace wattlap
