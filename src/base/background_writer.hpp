#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/clock.hpp"

namespace wattlap {

/// Runs jobs in order on a thread of its own, so that a slow disk holds up nobody else.
class BackgroundWriter {
 public:
  BackgroundWriter();
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  /// Does not wait for a job that is stuck, so a job must own all that it uses.
  ~BackgroundWriter();

  void post(std::function<void()> job);

  /// Jobs posted and not yet done.
  std::size_t backlog() const;

  /// False when jobs were still left at `deadline`.
  bool drain(Instant deadline) const;

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> jobs;
    bool closing = false;
  };

  static void run(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace wattlap
