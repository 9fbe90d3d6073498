#include "device/lane.hpp"

#include <poll.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace wattlap {

struct Lane::Shared {
  enum class State { idle, busy, closed };

  std::atomic<State> state = State::idle;
  std::function<void()> job;
  PollFlag done;
  /// Not std::atomic::wait or std::semaphore, which spin and yield first and so cost more than the read.
  sem_t wanted{};

  Shared() { sem_init(&wanted, 0, 0); }

  void serve() {
    for (;;) {
      TEMP_FAILURE_RETRY(sem_wait(&wanted));
      State seen = state;
      if (seen == State::closed) return;
      job();
      if (!state.compare_exchange_strong(seen, State::idle)) return;
      done.raise();
    }
  }
};

Lane::Lane(Duration timeout) : timeout_(timeout), shared_(std::make_shared<Shared>()) {}

Lane::~Lane() {
  if (!thread_.joinable()) return;
  const bool stuck = shared_->state.exchange(Shared::State::closed) == Shared::State::busy;
  sem_post(&shared_->wanted);
  stuck ? thread_.detach() : thread_.join();
}

Result<void> Lane::run(std::function<void()> job, const PollFlag& cancel) {
  timed_out_ = false;
  if (shared_->state == Shared::State::busy) return fail("an earlier read is still blocked in the driver");
  shared_->job = std::move(job);
  shared_->state = Shared::State::busy;
  sem_post(&shared_->wanted);
  if (!thread_.joinable()) thread_ = std::thread([shared = shared_] { shared->serve(); });

  const Instant deadline = Clock::now() + timeout_;
  for (;;) {
    std::array<pollfd, 2> watched{{{shared_->done.fd(), POLLIN, 0}, {cancel.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), poll_timeout_ms(deadline));
    if (watched[0].revents != 0) shared_->done.clear();
    if (shared_->state == Shared::State::idle) return {};
    if (watched[1].revents != 0) return fail("a read was still blocked in the driver as the round closed");
    timed_out_ = Clock::now() >= deadline;
    if (timed_out_)
      return fail("a read blocked in the driver, and timed out after {:g} s", to_seconds(timeout_));
  }
}

}  // namespace wattlap
