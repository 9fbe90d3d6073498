#include "base/background_writer.hpp"

namespace wattlap {

BackgroundWriter::BackgroundWriter() : shared_(std::make_shared<Shared>()) {}

BackgroundWriter::~BackgroundWriter() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->closing = true;
  const bool idle = shared_->jobs.empty();
  shared_->changed.notify_all();
  lock.unlock();
  idle ? thread_.join() : thread_.detach();
}

void BackgroundWriter::post(std::function<void()> job) {
  const std::lock_guard lock(shared_->mutex);
  shared_->jobs.push_back(std::move(job));
  shared_->changed.notify_all();
  if (!thread_.joinable()) thread_ = std::thread(run, shared_);
}

std::size_t BackgroundWriter::backlog() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->jobs.size();
}

bool BackgroundWriter::drain(Instant deadline) const {
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline, [this] { return shared_->jobs.empty(); });
}

void BackgroundWriter::run(const std::shared_ptr<Shared>& shared) {
  std::unique_lock lock(shared->mutex);
  for (;;) {
    shared->changed.wait(lock, [&] { return shared->closing || !shared->jobs.empty(); });
    if (shared->closing) return;
    // The job's place in the queue is kept while it runs, so that it counts as not yet done.
    auto job = std::move(shared->jobs.front());
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    shared->jobs.pop_front();
    shared->changed.notify_all();
  }
}

}  // namespace wattlap
