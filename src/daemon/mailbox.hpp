#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/descriptor.hpp"

namespace wattlap {

/// How the threads that may block hand their results to the daemon's main thread, which owns all state.
/// Copies share one box, so a thread that is left behind can still post to it.
class Mailbox {
 public:
  void post(std::function<void()> letter) const {
    {
      const std::lock_guard lock(shared_->mutex);
      shared_->letters.push_back(std::move(letter));
    }
    shared_->flag.raise();
  }

  int fd() const { return shared_->flag.fd(); }

  void deliver() const {
    shared_->flag.clear();
    std::unique_lock lock(shared_->mutex);
    const auto letters = std::exchange(shared_->letters, {});
    lock.unlock();
    for (const auto& letter : letters) letter();
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::vector<std::function<void()>> letters;
    PollFlag flag;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace wattlap
