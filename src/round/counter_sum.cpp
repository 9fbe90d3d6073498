#include "round/counter_sum.hpp"

#include <algorithm>

namespace wattlap {
namespace {

using Count = std::optional<std::uint64_t>;

Count change_of(Count from, Count to, const std::optional<CounterWidth>& width, Duration elapsed) {
  if (!from || !to) return std::nullopt;
  if (*to >= *from) return *to - *from;
  if (!width || width->bits >= 64 || *from >> width->bits != 0) return std::nullopt;
  // A reset also makes a counter fall. Only a wrap leaves a change that fits the time that passed.
  const std::uint64_t bridged = (std::uint64_t{1} << width->bits) - *from + *to;
  if (static_cast<double>(bridged) > width->fastest_per_sec * to_seconds(elapsed)) return std::nullopt;
  return bridged;
}

/// A counter that stands still has stalled; it does not show that nothing happened.
Count rise(Count change) {
  return change > 0U ? change : std::nullopt;
}

CounterChange::Pace pace_of(Count ticks, std::optional<double> usual_per_sec, double least_sec,
                            double most_sec) {
  constexpr double kShortestToJudgeSec = 0.1;
  constexpr double kStalestTableSec = 0.1;
  constexpr double kTolerance = 0.05;
  if (!ticks || !usual_per_sec || least_sec < kShortestToJudgeSec) return CounterChange::Pace::unknown;
  const double counted_sec = static_cast<double>(*ticks) / *usual_per_sec;
  if (least_sec - counted_sec > std::max(kTolerance * least_sec, kStalestTableSec))
    return CounterChange::Pace::too_few_ticks;
  return counted_sec >= least_sec * (1 - kTolerance) && counted_sec <= most_sec * (1 + kTolerance)
             ? CounterChange::Pace::usual
             : CounterChange::Pace::unknown;
}

}  // namespace

CounterChange CounterChange::between(const Counters& open, const ReadSpan& opened, const Counters& close,
                                     const ReadSpan& closed) {
  const Duration elapsed = closed.ended - opened.began;
  CounterChange change;
  change.ticks = rise(change_of(open.ticks, close.ticks, close.tick_width, elapsed));
  // Over less than one of its steps, a counter shows all or nothing.
  for (std::size_t cause = 0; change.ticks >= close.step_ticks && cause < kThrottleCauses.size(); ++cause) {
    const Count limited =
        change_of(open.limited_ticks[cause], close.limited_ticks[cause], close.tick_width, elapsed);
    if (limited && *limited - std::min(*limited, close.step_ticks) <= *change.ticks)
      change.limited_ticks[cause] = std::min(*limited, *change.ticks);
  }
  change.energy_uj = rise(change_of(open.energy_uj, close.energy_uj, std::nullopt, elapsed));
  change.pace = pace_of(change.ticks, close.usual_ticks_per_sec, to_seconds(closed.began - opened.ended),
                        to_seconds(elapsed));
  return change;
}

std::optional<double> CounterChange::share(std::size_t cause) const {
  if (!ticks || !limited_ticks[cause]) return std::nullopt;
  return static_cast<double>(*limited_ticks[cause]) / static_cast<double>(*ticks);
}

}  // namespace wattlap
