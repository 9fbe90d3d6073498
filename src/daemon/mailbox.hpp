#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/worker.hpp"

namespace wattlap {

/// How the threads that may block hand their results to the daemon's main thread, which owns all state.
/// Copies share one box, so a thread that is left behind can still post to it.
class Mailbox {
 public:
  void post(std::function<void()> message) const {
    {
      const std::lock_guard lock(shared_->mutex);
      shared_->messages.push_back(std::move(message));
    }
    shared_->flag.raise();
  }

  /// Runs `work` on the worker, and then `then` on the main thread, with its result.
  template <typename Work, typename Then>
  void run_on(Worker& worker, Work work, Then then) const {
    worker.post([mailbox = *this, work = std::move(work), then = std::move(then)] {
      mailbox.post([then, result = std::make_shared<const decltype(work())>(work())] { then(*result); });
    });
  }

  int fd() const { return shared_->flag.fd(); }

  void deliver() const {
    shared_->flag.clear();
    std::unique_lock lock(shared_->mutex);
    const auto messages = std::exchange(shared_->messages, {});
    lock.unlock();
    for (const auto& message : messages) message();
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::vector<std::function<void()>> messages;
    PollFlag flag;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace wattlap
