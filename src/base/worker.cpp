#include "base/worker.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>

namespace wattlap {

struct Worker::Shared {
  Pace pace;
  RepeatedJob repeated;
  PollFlag cancel;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> posted;
  bool restart = false;
  bool winding_down = false;
  bool finished = false;

  void set(bool& flag) {
    const std::lock_guard lock(mutex);
    flag = true;
    changed.notify_all();
  }

  void run_posted() {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [this] { return winding_down || !posted.empty(); });
      if (winding_down) return;
      // The job's place in the queue is kept while it runs, so that it counts as not yet done.
      auto job = std::move(posted.front());
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
      posted.pop_front();
      changed.notify_all();
    }
  }

  void run_repeated() {
    Instant tick = Clock::now();
    Duration interval = pace.first_interval;
    for (bool due = pace.at_once;; due = true) {
      if (due) repeated(cancel);
      if (pace.next_interval) interval = pace.next_interval();
      tick += ((Clock::now() - tick) / interval + 1) * interval;
      interval = std::min(2 * interval, pace.longest_interval);

      std::unique_lock lock(mutex);
      changed.wait_until(lock, tick, [this] { return restart || winding_down; });
      if (std::exchange(restart, false)) {
        if (pace.pause_after_restart > Duration::zero())
          changed.wait_for(lock, pace.pause_after_restart, [this] { return winding_down; });
        restart = false;
        tick = Clock::now();
        interval = pace.first_interval;
      }
      if (winding_down) return;
    }
  }
};

Worker::Worker() : shared_(std::make_shared<Shared>()) {}

Worker::Worker(Pace pace, RepeatedJob job) : Worker() {
  shared_->pace = std::move(pace);
  shared_->repeated = std::move(job);
  start();
}

Worker::~Worker() {
  backlog() > 0 ? stop_or_abandon(Instant{}) : stop(Instant{});
}

void Worker::start() {
  thread_ = std::thread([shared = shared_] {
    shared->repeated ? shared->run_repeated() : shared->run_posted();
    shared->repeated = nullptr;
    shared->set(shared->finished);
  });
}

void Worker::post(std::function<void()> job) {
  std::unique_lock lock(shared_->mutex);
  shared_->posted.push_back(std::move(job));
  if (!thread_.joinable()) start();
  lock.unlock();
  shared_->changed.notify_all();
}

std::size_t Worker::backlog() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->posted.size();
}

bool Worker::drain(Instant deadline) const {
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline, [this] { return shared_->posted.empty(); });
}

void Worker::restart_ticks() {
  shared_->set(shared_->restart);
}

void Worker::wind_down() {
  shared_->set(shared_->winding_down);
}

bool Worker::finishes_by(Instant deadline) {
  wind_down();
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline, [this] { return shared_->finished; });
}

void Worker::stop(Instant deadline) {
  if (!thread_.joinable()) return;
  if (!finishes_by(deadline)) shared_->cancel.raise();
  thread_.join();
}

void Worker::stop_or_abandon(Instant deadline) {
  if (thread_.joinable()) finishes_by(deadline) ? thread_.join() : thread_.detach();
}

}  // namespace wattlap
