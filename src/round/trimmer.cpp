#include "round/trimmer.hpp"

#include <algorithm>

#include "round/tally.hpp"

namespace wattlap {
namespace {

/// Samples further apart than this cannot place an edge.
constexpr Duration kWidestBracket = std::chrono::milliseconds(1100);

std::optional<std::uint64_t> interpolate(std::optional<std::uint64_t> from, std::optional<std::uint64_t> to,
                                         double part) {
  if (!from || !to) return std::nullopt;
  if (*to < *from) return from;  // A wrap or a reset; the rules for a window judge which.
  return *from + static_cast<std::uint64_t>(part * static_cast<double>(*to - *from));
}

std::map<int, Counters> counters_at(Instant time, const Sample& before, const Sample& after) {
  const double part = to_seconds(time - before.span.ended) / to_seconds(after.span.ended - before.span.ended);
  std::map<int, Counters> result;
  for (const auto& entry : before.counters) {
    const auto later = std::find_if(after.counters.begin(), after.counters.end(),
                                    [&](const auto& other) { return other.first == entry.first; });
    if (later == after.counters.end()) continue;
    Counters& counters = result[entry.first] = entry.second;
    counters.ticks = interpolate(counters.ticks, later->second.ticks, part);
    counters.energy_uj = interpolate(counters.energy_uj, later->second.energy_uj, part);
    for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
      counters.limited_ticks[cause] =
          interpolate(counters.limited_ticks[cause], later->second.limited_ticks[cause], part);
    }
    counters.step_ticks = std::max<std::uint64_t>(counters.step_ticks, 1);  // Each was rounded on its own.
  }
  return result;
}

}  // namespace

void Trimmer::on_sample(const Sample& sample) {
  if (!holds_) {
    for (Observer* observer : observers_) observer->on_sample(sample);
    return;
  }
  held_.emplace_back(sample);
  const auto too_old = [&](const Event& event) {
    const auto* old = std::get_if<Sample>(&event);
    return sample.span.ended - (old ? old->span.ended : std::get<Boundary>(event).left) > kLongestHeld;
  };
  while (held_.size() > kMostHeld || too_old(held_.front())) release_first();
}

void Trimmer::on_boundary(const Boundary& boundary) {
  held_.emplace_back(boundary);
  if (boundary.closes_window && !windows_.empty() && !windows_.rbegin()->second.end) {
    windows_.rbegin()->second.end = boundary.left;
    windows_.rbegin()->second.closed_by = boundary.ticket;
    settle(windows_.rbegin()->first);
  }
  if (boundary.phase == Phase::measured) windows_[boundary.ticket] = {.start = boundary.entered};
  if (windows_.size() > kMostWindowsListed) windows_.erase(windows_.begin());
  while (held_.size() > (holds_ && boundary.phase ? kMostHeld : 0)) release_first();
}

void Trimmer::set_duration(Ticket window, Duration duration) {
  durations_[window] = duration;
  if (durations_.size() > kMostWindowsListed) durations_.erase(durations_.begin());
  settle(window);
}

void Trimmer::settle(Ticket ticket) {
  const auto window = windows_.find(ticket);
  if (window == windows_.end() || !window->second.end || !durations_.contains(ticket)) return;
  const auto [start, marked_end, closed_by] = windows_.extract(window).mapped();
  const Duration reported = durations_.extract(ticket).mapped();
  const bool moved = start + reported < *marked_end && move_end(closed_by, start + reported);
  if (checks_.size() < kMostWindowsListed)
    checks_.push_back({to_seconds(reported), to_seconds(moved ? reported : *marked_end - start)});
}

bool Trimmer::move_end(Ticket closed_by, Instant end) {
  const auto closing = std::find_if(held_.begin(), held_.end(), [&](const Event& event) {
    return std::holds_alternative<Boundary>(event) && std::get<Boundary>(event).ticket == closed_by;
  });
  if (closing == held_.end()) return false;
  Boundary moved = std::get<Boundary>(*closing);
  if (!moved.edge || moved.phase == Phase::measured) return false;

  // The closing read itself serves as the last of the readings.
  const Sample closing_read{.span = moved.edge->span,
                            .counters = {moved.edge->counters.begin(), moved.edge->counters.end()}};
  const Sample* after = &closing_read;
  for (auto place = closing; place != held_.begin(); --place) {
    const auto* before = std::get_if<Sample>(&*std::prev(place));
    if (!before) return false;
    if (before->span.ended > end) {
      after = before;
      continue;
    }
    if (after->span.ended - before->span.ended > kWidestBracket) return false;
    moved.edge = EdgeRead{{before->span.began, after->span.ended},
                          counters_at(end, *before, *after),
                          moved.edge->slow,
                          moved.edge->error};
    moved.left = moved.entered = end;
    *closing = std::move(moved);
    std::rotate(place, closing, std::next(closing));
    return true;
  }
  return false;
}

void Trimmer::release_first() {
  const Event& event = held_.front();
  for (Observer* observer : observers_) {
    std::holds_alternative<Sample>(event) ? observer->on_sample(std::get<Sample>(event))
                                          : observer->on_boundary(std::get<Boundary>(event));
  }
  held_.pop_front();
}

void Trimmer::replay(Observer& observer) const {
  for (const Event& event : held_) {
    std::holds_alternative<Sample>(event) ? observer.on_sample(std::get<Sample>(event))
                                          : observer.on_boundary(std::get<Boundary>(event));
  }
}

}  // namespace wattlap
