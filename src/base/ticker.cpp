#include "base/ticker.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace wattlap {

struct Ticker::Shared {
  PollFlag cancel;
  std::mutex mutex;
  std::condition_variable changed;
  bool restart = false;
  bool winding_down = false;
  bool finished = false;

  void set(bool& flag) {
    const std::lock_guard lock(mutex);
    flag = true;
    changed.notify_all();
  }

  void run(const Pace& pace, const Job& job) {
    Instant tick = Clock::now();
    Duration interval = pace.first_interval;
    for (bool due = pace.at_once;; due = true) {
      if (due) job(cancel);
      if (pace.next_interval) interval = pace.next_interval();
      tick += ((Clock::now() - tick) / interval + 1) * interval;
      interval = std::min(2 * interval, pace.longest_interval);

      std::unique_lock lock(mutex);
      changed.wait_until(lock, tick, [this] { return restart || winding_down; });
      if (std::exchange(restart, false)) {
        changed.wait_for(lock, pace.pause_after_restart, [this] { return winding_down; });
        restart = false;
        tick = Clock::now();
        interval = pace.first_interval;
      }
      if (winding_down) return;
    }
  }
};

Ticker::Ticker(Pace pace, Job job)
    : shared_(std::make_shared<Shared>()),
      thread_([shared = shared_, pace = std::move(pace), job = std::move(job)] {
        shared->run(pace, job);
        shared->set(shared->finished);
      }) {}

void Ticker::restart_ticks() {
  shared_->set(shared_->restart);
}

void Ticker::wind_down() {
  shared_->set(shared_->winding_down);
}

bool Ticker::finishes_by(Instant deadline) {
  wind_down();
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline, [this] { return shared_->finished; });
}

void Ticker::stop(Instant deadline) {
  if (!thread_.joinable()) return;
  if (!finishes_by(deadline)) shared_->cancel.raise();
  thread_.join();
}

void Ticker::stop_or_abandon(Instant deadline) {
  if (thread_.joinable()) finishes_by(deadline) ? thread_.join() : thread_.detach();
}

}  // namespace wattlap
