#include "round/sampler.hpp"

#include <atomic>
#include <mutex>

namespace wattlap {
namespace {

/// What any read that is not blocked is done within.
constexpr Duration kTimeForQuickRead = std::chrono::milliseconds(100);

/// A read as quick as a driver's, made at the mark, would see the card before the work has begun.
constexpr Duration kTimeForWorkToBegin = std::chrono::milliseconds(10);

}  // namespace

/// All that the thread uses, since a thread that is stuck in a driver outlives its sampler.
struct Sampler::Feed {
  Source& source;
  Source::UnguardedRead unguarded_read;
  Duration query_timeout;
  Deliver deliver;
  std::mutex delivering;
  std::atomic<Instant> reading_since{Instant::max()};
  Sample sample;  ///< Kept, so that its storage is reused.

  Result<void> timed_out() const {
    return fail("a read blocked in the driver, and timed out after {:g} s", to_seconds(query_timeout));
  }

  void take(const PollFlag& cancel) {
    reading_since = Clock::now();
    Result<void> outcome = unguarded_read ? unguarded_read(sample) : source.read_sample(sample, cancel);
    const Duration took = Clock::now() - reading_since.exchange(Instant::max());
    if (unguarded_read && took > query_timeout) outcome = timed_out();
    const std::lock_guard lock(delivering);
    if (deliver) deliver(outcome, sample, !outcome && cancel.raised());
  }
};

Sampler::Sampler(Source& source, Duration interval, Duration query_timeout, Deliver deliver)
    : feed_(new Feed{source, source.unguarded_read(), query_timeout, std::move(deliver)}),
      ticker_({interval, interval, true,
               feed_->unguarded_read ? std::min(interval / 2, kTimeForWorkToBegin) : Duration::zero()},
              [feed = feed_](const PollFlag& cancel) { feed->take(cancel); }) {}

void Sampler::stop(Instant deadline) {
  feed_->unguarded_read ? ticker_.stop_or_abandon(std::max(deadline, Clock::now() + kTimeForQuickRead))
                        : ticker_.stop(deadline);
  const std::lock_guard lock(feed_->delivering);
  const Deliver deliver = std::exchange(feed_->deliver, nullptr);
  const Instant since = feed_->reading_since;
  if (!deliver || since == Instant::max()) return;
  const bool overdue = Clock::now() - since > feed_->query_timeout;
  deliver(overdue ? feed_->timed_out() : fail("a read was still blocked in the driver as the round closed"),
          {}, !overdue);
}

}  // namespace wattlap
