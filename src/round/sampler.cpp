#include "round/sampler.hpp"

namespace wattlap {

Sampler::Sampler(Source& source, Duration interval, Deliver deliver)
    : source_(source), interval_(interval), deliver_(std::move(deliver)), thread_([this] { run(); }) {}

void Sampler::restart_ticks() {
  const std::lock_guard lock(mutex_);
  restart_ = true;
  changed_.notify_all();
}

void Sampler::wind_down() {
  const std::lock_guard lock(mutex_);
  winding_down_ = true;
  changed_.notify_all();
}

void Sampler::stop(Instant deadline) {
  if (!thread_.joinable()) return;
  wind_down();
  {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_until(lock, deadline, [this] { return finished_; })) cancel_.raise();
  }
  thread_.join();
}

void Sampler::run() {
  Sample sample;
  Instant tick = Clock::now();
  for (;;) {
    const Result<void> outcome = source_.read_sample(sample, cancel_);
    deliver_(outcome, sample, !outcome && cancel_.raised());

    tick += ((Clock::now() - tick) / interval_ + 1) * interval_;
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, tick, [this] { return restart_ || winding_down_; });
    if (winding_down_) {
      finished_ = true;
      changed_.notify_all();
      return;
    }
    if (std::exchange(restart_, false)) tick = Clock::now();
  }
}

}  // namespace wattlap
