// What the cards' own readings say of them under load. All of it is pure.
#pragma once

#include "diag/finding.hpp"
#include "report/report.hpp"

namespace wattlap::diag {

/// One card during one load that was started for it.
struct Loaded {
  std::string test;
  CardReport seen;
  bool proven = false;  ///< The load ran to its end, and surely on this card.
};

using LoadHistory = std::vector<Loaded>;

// An error counts against a card whatever caused it. Its absence counts only under a proven load.
Outcome judge_ecc(const LoadHistory& history);
Outcome judge_xids(const LoadHistory& history);
Outcome judge_replays(const LoadHistory& history);
Outcome judge_heat(const LoadHistory& history);

/// Without a target, the card's cap stands for it.
Outcome judge_power(const Loaded& load, std::optional<double> target_w);

/// One device's speeds, and what must be equal for another's to be comparable.
struct Contender {
  int gpu = 0;
  std::optional<std::string> model;
  std::size_t partitions = 1;
  Figure power_cap_w;
  Figures rates;  ///< By test. Only of loads that passed, and surely ran on it.
};

Outcome judge_against_siblings(const Contender& card, const std::vector<Contender>& all);

}  // namespace wattlap::diag
