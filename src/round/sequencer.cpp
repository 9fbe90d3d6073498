#include "round/sequencer.hpp"

namespace wattlap {

Ticket Sequencer::add_boundary(Boundary boundary, bool needs_edge, bool command_waits) {
  // Another process's mark ends a stretch that may not have begun yet. Stretches must not overlap.
  stop_waiting(boundary.left);
  boundary.ticket = ++last_issued_;
  const Instant arrived = std::max(boundary.left, boundary.entered);
  queue_.emplace_back(Pending{std::move(boundary), needs_edge, needs_edge && command_waits, arrived});
  pass_on();
  return last_issued_;
}

void Sequencer::add_sample(const Sample& sample) {
  if (!queue_.empty()) {
    queue_.emplace_back(sample);
    return;
  }
  for (Observer* observer : observers_) observer->on_sample(sample);
}

void Sequencer::add_edge(const EdgeRead& edge, Instant asked, Instant now) {
  bool error_counted = false;
  for (auto& item : queue_) {
    auto* pending = std::get_if<Pending>(&item);
    if (!pending || !pending->needs_edge || pending->arrived > asked) continue;
    pending->needs_edge = false;
    pending->boundary.edge = edge;
    if (std::exchange(error_counted, true)) pending->boundary.edge->error.reset();
    if (pending->command_waits) pending->boundary.entered = now;
  }
  pass_on();
}

void Sequencer::stop_waiting(Instant now) {
  // Each new boundary ends the wait of the one before, so only the latest can be waiting.
  for (auto item = queue_.rbegin(); item != queue_.rend(); ++item) {
    auto* pending = std::get_if<Pending>(&*item);
    if (!pending) continue;
    if (std::exchange(pending->command_waits, false)) pending->boundary.entered = now;
    return;
  }
}

std::optional<Instant> Sequencer::held_since() const {
  if (queue_.empty()) return std::nullopt;
  return std::get<Pending>(queue_.front()).boundary.left;
}

void Sequencer::pass_on() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const auto* pending = std::get_if<Pending>(&queue_.front());
    if (pending && pending->needs_edge) return;
    for (Observer* observer : observers_) {
      pending ? observer->on_boundary(pending->boundary)
              : observer->on_sample(std::get<Sample>(queue_.front()));
    }
    if (pending) last_complete_ = pending->boundary.ticket;
  }
}

}  // namespace wattlap
