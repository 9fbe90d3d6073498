#include "round/status_watch.hpp"

#include <fmt/core.h>

namespace wattlap {
namespace {

/// The first look comes soon, so that a short job is seen at all.
constexpr int kLooksInFirstInterval = 16;
constexpr Duration kTimeForLastLook = std::chrono::milliseconds(300);

}  // namespace

StatusWatch::StatusWatch(Source& source, std::optional<Status> at_start, std::optional<pid_t> attached_to)
    : source_(source),
      has_first_errors_(at_start && !at_start->errors.empty()),
      ticker_({source.status_interval() / kLooksInFirstInterval, source.status_interval(), false},
              [this](const PollFlag& cancel) { note_processes(source_.read_status(false, cancel)); }) {
  const std::lock_guard lock(mutex_);
  if (attached_to) tally_.lineage().add_root(*attached_to);
  tally_.begin(std::move(at_start).value_or(Status{}));
}

void StatusWatch::on_boundary(const Boundary& boundary) {
  if (std::exchange(begun_, true) && boundary.phase) ticker_.restart_ticks();
  measuring_ = boundary.phase == Phase::measured;
}

void StatusWatch::add_root(pid_t root, const std::set<pid_t>& others) {
  const std::lock_guard lock(mutex_);
  tally_.lineage().add_root(root, others);
}

CardUsers StatusWatch::holders() const {
  const std::lock_guard lock(mutex_);
  return tally_.holders();
}

void StatusWatch::begin_last_read() {
  ticker_.wind_down();
  last_read_ = std::async(std::launch::async, [this] {
    const Instant look_ends = Clock::now() + kTimeForLastLook;
    // A driver takes one read of this kind at a time. A tool's calls are slow, and go side by side.
    if (source_.is_direct()) ticker_.stop(look_ends);
    // With no count at the start there is no change to find.
    const Status status = has_first_errors_ ? source_.read_status(true, cancel_) : Status{};
    ticker_.stop(look_ends);
    const std::lock_guard lock(mutex_);
    tally_.end(status);
  });
}

void StatusWatch::finish(Instant deadline) {
  if (!last_read_.valid()) return;
  if (last_read_.wait_until(deadline) != std::future_status::ready) cancel_.raise();
  last_read_.get();
}

void StatusWatch::note_processes(const Status& status) {
  const std::lock_guard lock(mutex_);
  tally_.set_measuring(measuring_);
  tally_.note_processes(status);
}

void StatusWatch::add_to(Report& report) const {
  const std::lock_guard lock(mutex_);
  tally_.add_to(report);
}

}  // namespace wattlap
