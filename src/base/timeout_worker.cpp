#include "base/timeout_worker.hpp"

#include <poll.h>

#include <array>

namespace wattlap {

TimeoutWorker::~TimeoutWorker() {
  // A job that has returned is about to leave the queue, and then its thread can be joined.
  if (!progress_->busy) worker_.drain(Clock::now() + timeout_);
}

Result<void> TimeoutWorker::run(std::function<void()> job, const PollFlag& cancel) {
  timed_out_ = false;
  if (progress_->busy.exchange(true)) return fail("an earlier read is still blocked in the driver");
  worker_.post([progress = progress_, job = std::move(job)]() mutable {
    std::exchange(job, nullptr)();
    progress->busy = false;
    progress->done.raise();
  });

  const Instant deadline = Clock::now() + timeout_;
  for (;;) {
    std::array<pollfd, 2> watched{{{progress_->done.fd(), POLLIN, 0}, {cancel.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), poll_timeout_ms(deadline));
    if (watched[0].revents != 0) progress_->done.clear();
    if (!progress_->busy) return {};
    if (watched[1].revents != 0) return fail("a read was still blocked in the driver as the round closed");
    timed_out_ = Clock::now() >= deadline;
    if (timed_out_)
      return fail("a read blocked in the driver, and timed out after {:g} s", to_seconds(timeout_));
  }
}

}  // namespace wattlap
