// What is kept of a window. Windows add up, so the same types serve for one, for some, and for the round.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/saved.hpp"
#include "telemetry/counter_track.hpp"

namespace wattlap {

/// How far counter reads can lie from the edges that they stand for.
struct EdgeSlack {
  double either_side_sec = 0;
  double farthest_sec = 0;

  WATTLAP_SAVED(either_side_sec, farthest_sec)
};

/// Energy, over those of the windows that had a figure for it.
struct EnergySum {
  Bounded joules;
  double seconds = 0;

  void add(const std::optional<Bounded>& more, double more_sec);

  /// Over all the windows. The others are taken at the same mean power, give or take all of it.
  std::optional<Bounded> over(double all_sec) const;

  WATTLAP_SAVED(joules, seconds)
};

/// One cause of throttling, over the windows across which it was read. A failure is just a window not
/// counted.
struct CauseSum {
  std::int64_t windows = 0;
  double ticks = 0;
  double least_sec = 0;
  double most_sec = 0;

  WATTLAP_SAVED(windows, ticks, least_sec, most_sec)
};

struct CardSums {
  EnergySum energy;
  EnergySum counted;
  EnergySum sampled;
  bool partly_sampled = false;  ///< `energy` is not the counter's alone.
  bool samples_contradicted = false;
  CounterFault fault = CounterFault::none;
  double most_w = 0;
  double power_missed_sec = 0;  ///< Time in which samples were due, and none came.
  double misplaced_j = 0;       ///< Work just outside a trimmed window, which may belong inside it.

  double ticks = 0;
  PerCause<CauseSum> causes;

  Bounded clock_mhz_sec;
  double awake_sec = 0;
  double clock_missed_sec = 0;

  void add(const EnergyChange& change, double seconds);
  void add(const ThrottleChange& change);
  CardSums& operator+=(const CardSums& other);

  WATTLAP_SAVED(energy, counted, sampled, partly_sampled, samples_contradicted, fault, most_w,
                power_missed_sec, misplaced_j, ticks, causes, clock_mhz_sec, awake_sec, clock_missed_sec)
};

struct WindowTally {
  std::optional<std::string> name;
  Instant start;
  Instant end;
  std::int64_t count = 0;
  double time_sec = 0;
  double late_sec = 0;             ///< By how much markers that were seen late may have changed its length.
  double doubtful_sec = 0;         ///< Time in it that may not have been the benchmark's, or the reverse.
  double blind_sec = 0;            ///< Time in it whose readings turned out to be void.
  std::int64_t with_counters = 0;  ///< Windows whose two reads both gave something.
  EdgeSlack slack;
  std::map<int, CardSums> cards;

  double unsure_sec() const { return late_sec + doubtful_sec; }
  bool time_is_known() const { return unsure_sec() <= tolerance::kTime * (time_sec - unsure_sec()); }
  const CardSums& card(int gpu) const;

  WindowTally& operator+=(const WindowTally& later);

  WATTLAP_SAVED(name, start, end, count, time_sec, late_sec, doubtful_sec, blind_sec, with_counters, slack,
                cards)
};

}  // namespace wattlap
