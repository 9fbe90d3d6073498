#pragma once

#include <algorithm>
#include <vector>

#include "base/saved.hpp"
#include "device/readings.hpp"

namespace wattlap {

/// Readings in order of time, each with the step that led to it from the one before.
///
/// Steps add up, so a run of readings that nobody will ask about can be merged into one step. That is what
/// keeps the memory flat in a long round.
template <typename Step>
struct History {
  struct Point {
    ReadSpan span;
    Step step;

    WATTLAP_SAVED(span, step)
  };

  std::vector<Point> points;

  WATTLAP_SAVED(points)

  /// The index of the first point that ended at `time` or later.
  std::size_t first_from(Instant time) const {
    const auto is_earlier = [&](const Point& point) { return point.span.ended < time; };
    return static_cast<std::size_t>(std::partition_point(points.begin(), points.end(), is_earlier) -
                                    points.begin());
  }

  /// The point that was read closest to `time`. There must be one.
  std::size_t nearest(Instant time) const {
    const std::size_t later = first_from(time);
    if (later == 0) return 0;
    if (later == points.size()) return later - 1;
    const ReadSpan& after = points[later].span;
    const Duration since_earlier = time - points[later - 1].span.ended;
    // A read that returned at this very time was made for it, however far back the next one's span reaches.
    const bool earlier_fits = since_earlier < std::min<Duration>(after.ended - time, kSameMoment);
    return earlier_fits || since_earlier < after.began - time ? later - 1 : later;
  }

  /// All that lies between two points.
  Step sum(std::size_t from, std::size_t to) const {
    Step total = points[from + 1].step;
    for (std::size_t index = from + 2; index <= to; ++index) total += points[index].step;
    return total;
  }

  void merge_between(Instant from, Instant to) {
    const std::size_t first = first_from(from) + kKeptNearEdge;
    const std::size_t end = first_from(to);
    if (end < first + kKeptNearEdge + kFewestToDrop) return;
    const std::size_t last = end - kKeptNearEdge;
    points[last].step = sum(first, last);
    points.erase(at(first + 1), at(last));
  }

  void forget_before(Instant time) {
    const std::size_t end = first_from(time);
    if (end >= kKeptNearEdge + kFewestToDrop) points.erase(at(0), at(end - kKeptNearEdge));
  }

 private:
  static constexpr std::size_t kKeptNearEdge = 4;
  static constexpr std::size_t kFewestToDrop = 4;
  static constexpr Duration kSameMoment = std::chrono::milliseconds(2);

  auto at(std::size_t index) { return points.begin() + static_cast<std::ptrdiff_t>(index); }
};

}  // namespace wattlap
