#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/saved.hpp"
#include "report/phase.hpp"

namespace wattlap {

/// A process's rank among those of its job on this node, and the variable that said so.
struct LocalRank {
  std::string variable;
  int number = 0;

  bool operator==(const LocalRank&) const = default;

  WATTLAP_SAVED(variable, number)
};

/// What `wattlap mark` and `wattlap job mark` say.
struct Mark {
  Phase phase = Phase::measured;
  std::optional<std::string> window_name;
  std::map<std::string, double> work;
  std::map<std::string, double> latency_ms;
  bool wait = true;
  std::optional<LocalRank> rank;
  double took_sec = 0;  ///< How long it surely took to get to the sending.

  WATTLAP_SAVED(phase, window_name, work, latency_ms, wait, rank, took_sec)
};

}  // namespace wattlap
