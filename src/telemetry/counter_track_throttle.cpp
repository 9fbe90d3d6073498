// The throttle counters, weighed against the time that passed.
#include <cmath>
#include <utility>

#include "telemetry/counter_track.hpp"

namespace wattlap {
namespace {

using Count = std::optional<std::uint64_t>;

constexpr double kHostTicksPerSec = 1e9;
/// A tick, and the drift between two crystals.
constexpr double kTickSec = 0.001;
constexpr double kDrift = 0.0005;
/// Ticks that leave out more than this share of the time, and more than a moment, do not stand for it.
constexpr double kMostUncounted = 0.05;
constexpr double kMomentSec = 0.02;

std::optional<double> change_of(Count from, Count to, const std::optional<CounterWidth>& width,
                                Duration elapsed) {
  if (!from || !to) return std::nullopt;
  if (*to >= *from) return static_cast<double>(*to - *from);
  if (!width || width->bits >= 64 || *from >> width->bits != 0) return std::nullopt;
  // A reset also makes a counter fall. Only a wrap leaves a change that fits the time that passed.
  const auto bridged = static_cast<double>((std::uint64_t{1} << width->bits) - *from + *to);
  return bridged <= width->fastest_per_sec * to_seconds(elapsed) ? std::optional(bridged) : std::nullopt;
}

double seconds_past(Instant later, Instant earlier) {
  return std::max(0.0, to_seconds(later - earlier));
}

}  // namespace

/// The reading that stands for an edge, and how it lies to it.
struct CounterTrack::TickEdge {
  Instant time;
  std::size_t point = 0;
  double early_sec = 0;  ///< By how much the reading may be earlier than the edge.
  double late_sec = 0;

  /// The step in which the edge lies, if it is short enough to be cut there.
  const TickStep* step = nullptr;
  double ticks_between = 0;  ///< Of that step, between the reading and the edge.
  double gap_sec = 0;        ///< How far the reading surely lies from the edge, if there is no such step.
  bool reading_is_inside = false;

  double added_ticks() const { return reading_is_inside ? ticks_between : -ticks_between; }

  /// The work lies inside its window, so the step's limited ticks are taken to, as far as they can.
  double added_limited(std::size_t cause) const {
    if (step == nullptr || step->unread[cause]) return 0;
    const double limited = std::min(step->limited[cause], step->ticks);
    return reading_is_inside ? std::min(ticks_between, limited)
                             : -std::max(0.0, limited - (step->ticks - ticks_between));
  }
};

CounterTrack::TickStep& CounterTrack::TickStep::operator+=(const TickStep& later) {
  steps += later.steps;
  ticks += later.ticks;
  for (std::size_t cause = 0; cause < limited.size(); ++cause) limited[cause] += later.limited[cause];
  unread |= later.unread;
  stood_sec += later.stood_sec;
  fastest_per_sec = std::max(fastest_per_sec, later.fastest_per_sec);
  return *this;
}

void CounterTrack::add_ticks(const Counters& counters, const ReadSpan& span) {
  TickStep step;
  ReadSpan held = span;
  if (!ticks_.points.empty()) {
    const ReadSpan& before = ticks_.points.back().span;
    const bool overlaps = span.began <= before.ended;
    if (span.ended <= before.ended || (overlaps && counters.ticks <= last_ticks_.ticks)) return;
    if (counters.ticks == last_ticks_.ticks) {
      ticks_stood_until_ = span.began;
      return;
    }
    const Duration elapsed = span.ended - before.began;
    const auto ticks = change_of(last_ticks_.ticks, counters.ticks, counters.tick_width, elapsed);
    for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
      const auto limited = change_of(last_ticks_.limited_ticks[cause], counters.limited_ticks[cause],
                                     counters.tick_width, elapsed);
      step.limited[cause] = limited.value_or(0);
      step.unread[cause] = !ticks || !limited;
    }
    step.ticks = ticks.value_or(0);
    step.fastest_per_sec = step.ticks / to_seconds(span.ended - before.ended);
    if (const auto stood_until = std::exchange(ticks_stood_until_, std::nullopt)) {
      step.stood_sec = to_seconds(span.began - before.ended);
      held.began = std::min(span.began, *stood_until);
    }
  }
  last_ticks_ = counters;
  ticks_.points.push_back({held, step});
}

std::optional<Instant> CounterTrack::last_tick() const {
  return ticks_.points.empty() ? std::nullopt : std::optional(ticks_.points.back().span.middle());
}

CounterTrack::TickEdge CounterTrack::tick_edge(Instant time, bool opening) const {
  constexpr Duration kLongestStepToCut = std::chrono::milliseconds(1100);
  const auto& points = ticks_.points;
  TickEdge edge{.time = time, .point = ticks_.nearest(time)};
  const ReadSpan& span = points[edge.point].span;
  edge.early_sec = seconds_past(time, span.began);
  edge.late_sec = seconds_past(span.ended, time);
  const Instant moment = moment_of(span, time);
  edge.reading_is_inside = opening == (moment > time);
  edge.gap_sec = std::max(seconds_past(time, span.ended), seconds_past(span.began, time));

  const std::size_t end = moment < time ? edge.point + 1 : edge.point;
  if (!direct_ || end == 0 || end == points.size() || points[end].step.stood_sec > 0) return edge;
  const Duration length = points[end].span.ended - points[end - 1].span.ended;
  if (length > kLongestStepToCut) return edge;
  edge.step = &points[end].step;
  edge.ticks_between =
      edge.step->ticks * std::min(1.0, std::abs(to_seconds(moment - time)) / to_seconds(length));
  edge.gap_sec = 0;
  return edge;
}

/// The most limited ticks that can lie between a reading and its edge, going by the readings beyond the edge.
double CounterTrack::limited_near(const TickEdge& edge, std::size_t cause, bool forward) const {
  const auto& points = ticks_.points;
  double limited = 0;
  for (std::size_t at = edge.point; forward ? at + 1 < points.size() : at > 0;) {
    const TickStep& step = points[forward ? ++at : at--].step;
    if (step.unread[cause] || step.stood_sec > 0) break;
    limited += step.limited[cause];
    if (forward ? points[at].span.began >= edge.time : points[at].span.ended <= edge.time) return limited;
  }
  return HUGE_VAL;
}

std::optional<ThrottleChange> CounterTrack::throttle_between(Instant from, Instant to) const {
  constexpr std::int64_t kStepsToShowRate = 8;
  if (ticks_.points.empty() || to <= from) return std::nullopt;
  const TickEdge opening = tick_edge(from, true);
  const TickEdge closing = tick_edge(to, false);
  if (closing.point <= opening.point) return std::nullopt;
  const TickStep steps = ticks_.sum(opening.point, closing.point);
  const ReadSpan& first = ticks_.points[opening.point].span;
  const ReadSpan& last = ticks_.points[closing.point].span;
  const double seconds = to_seconds(to - from);
  const double longest_sec = to_seconds(last.ended - first.began);
  const auto& width = last_ticks_.tick_width;
  ThrottleChange change{.ticks = steps.ticks + opening.added_ticks() + closing.added_ticks()};
  if (change.ticks <= 0 || (width && steps.ticks > width->fastest_per_sec * (longest_sec + kMomentSec)))
    return std::nullopt;

  // The host's ticks go on while the firmware stalls, and then only the energy counter shows it.
  const bool host_ticks = last_ticks_.ticks_are_host_time();
  double rate = host_ticks ? kHostTicksPerSec : last_ticks_.usual_ticks_per_sec.value_or(0);
  // A chip that never ticked at the usual rate has a rate of its own, which we do not know.
  if (!host_ticks && steps.steps >= kStepsToShowRate && steps.fastest_per_sec < 0.9 * rate) rate = 0;
  const double counted_sec = rate > 0 ? steps.ticks / rate : 0;
  double lost_sec = host_ticks ? energy_between(from, to).lost_sec : steps.stood_sec;
  if (rate > 0 && !host_ticks) {
    const bool too_few = counted_sec + kTickSec < (1 - kDrift) * to_seconds(last.began - first.ended);
    lost_sec = too_few ? longest_sec - counted_sec : 0;
  }
  const bool knows_time = direct_ && rate > 0 && counted_sec <= (1 + kDrift) * longest_sec + kTickSec;

  const double outside_sec = opening.early_sec + closing.late_sec;
  const double missed_sec = opening.late_sec + closing.early_sec;
  double uncounted_sec = lost_sec;
  for (const TickEdge* edge : {&opening, &closing})
    (edge->reading_is_inside ? uncounted_sec : change.beyond_sec) += edge->gap_sec;

  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
    const double limited = steps.limited[cause];
    if (steps.unread[cause] || limited > steps.ticks + static_cast<double>(last_ticks_.step_ticks)) continue;
    Throttled throttled{
        .ticks = std::max(0.0, limited + opening.added_limited(cause) + closing.added_limited(cause))};
    const double share = std::min(1.0, limited / steps.ticks);
    throttled.seconds = throttled.ticks / (host_ticks ? kHostTicksPerSec : change.ticks / seconds);
    if (knows_time) {
      const auto limited_in = [&](const TickEdge& edge, bool early) {
        return std::min(early ? edge.early_sec : edge.late_sec, limited_near(edge, cause, early) / rate);
      };
      double extra_sec = limited_in(opening, true) + limited_in(closing, false);
      double lacking_sec = limited_in(opening, false) + limited_in(closing, true) + lost_sec;
      if (!host_ticks) {
        extra_sec = std::min(extra_sec, counted_sec + lost_sec + missed_sec - seconds + kTickSec);
        lacking_sec = std::min(lacking_sec, seconds + outside_sec - counted_sec + kTickSec);
      }
      throttled.least_sec = limited / rate - std::max(0.0, extra_sec);
      throttled.most_sec = limited / rate + std::max(0.0, lacking_sec);
    } else {
      // The truth is least if all the time outside was limited and none of the missed, and the other way
      // round.
      const double limited_sec = share * (seconds + outside_sec - missed_sec);
      throttled.least_sec = limited_sec - outside_sec - share * lost_sec;
      throttled.most_sec = limited_sec + missed_sec + (host_ticks ? 1 : 1 - share) * lost_sec;
    }
    throttled.least_sec = std::clamp(throttled.least_sec, 0.0, seconds);
    throttled.most_sec = std::clamp(throttled.most_sec, throttled.least_sec, seconds);
    // A counter that accounts for the whole time cannot have missed any of it.
    const double unknown_sec = host_ticks ? std::min(uncounted_sec, seconds - limited / rate) : uncounted_sec;
    if (unknown_sec <= std::max(kMostUncounted * seconds, kMomentSec)) change.causes[cause] = throttled;
  }
  return change;
}

}  // namespace wattlap
