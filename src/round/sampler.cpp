#include "round/sampler.hpp"

#include <atomic>
#include <mutex>

namespace wattlap {
namespace {

/// What any read that is not blocked is done within.
constexpr Duration kTimeForQuickRead = std::chrono::milliseconds(100);

/// A read as quick as a driver's, made at the mark, would see the card before the work has begun.
constexpr Duration kTimeForWorkToBegin = std::chrono::milliseconds(10);

constexpr Instant kLongAgo = Instant{} - std::chrono::hours(24 * 365 * 100);

}  // namespace

/// All that the thread uses, since a thread that is stuck in a driver outlives its sampler.
struct Sampler::Feed {
  Source& source;
  Source::UnguardedRead unguarded_read;
  std::optional<Duration> chosen_interval;
  Duration query_timeout;
  Deliver deliver;
  std::atomic<Instant> window_opened;
  std::mutex delivering;
  // These two follow the source, which may change its ways. They change under the lock, and not once
  // stopping.
  bool direct = unguarded_read != nullptr;
  Duration interval = chosen_interval.value_or(source.default_interval());
  bool stopping = false;
  bool switched = false;  ///< Just now, so that the new source is sampled at once.
  std::atomic<Instant> reading_since{Instant::max()};
  Sample sample;  ///< Kept, so that its storage is reused.

  Result<void> timed_out() const {
    return fail("a read blocked in the driver, and timed out after {:g} s", to_seconds(query_timeout));
  }

  void take(const PollFlag& cancel) {
    reading_since = Clock::now();
    Result<void> outcome = direct ? unguarded_read(sample) : source.read_sample(sample, cancel);
    const Duration took = Clock::now() - reading_since.exchange(Instant::max());
    if (direct && took > query_timeout) outcome = timed_out();
    const std::lock_guard lock(delivering);
    sample.interval = interval;
    sample.pace = direct ? std::optional(next_interval()) : std::nullopt;
    if (deliver) deliver(outcome, sample, !outcome && cancel.raised());
    switched = !stopping && direct && !source.is_direct();
    if (!switched) return;
    direct = false;
    interval = chosen_interval.value_or(source.default_interval());
  }

  Duration next_interval() const {
    if (switched) return kTimeForWorkToBegin;
    return direct ? dense_interval(Clock::now() - window_opened.load(), interval) : interval;
  }
};

Sampler::Sampler(Source& source, std::optional<Duration> interval, Duration query_timeout, Deliver deliver,
                 std::optional<Instant> window_opened)
    : feed_(new Feed{source, source.unguarded_read(), interval, query_timeout, std::move(deliver),
                     window_opened.value_or(kLongAgo)}),
      ticker_({feed_->interval, feed_->interval, true,
               feed_->direct ? std::min(feed_->interval / 2, kTimeForWorkToBegin) : Duration::zero(),
               [feed = feed_] { return feed->next_interval(); }},
              [feed = feed_](const PollFlag& cancel) { feed->take(cancel); }) {}

void Sampler::set_window(std::optional<Instant> opened) {
  feed_->window_opened = opened.value_or(kLongAgo);
}

void Sampler::stop(Instant deadline) {
  std::unique_lock lock(feed_->delivering);
  feed_->stopping = true;
  const bool direct = feed_->direct;
  lock.unlock();
  direct ? ticker_.stop_or_abandon(std::max(deadline, Clock::now() + kTimeForQuickRead))
         : ticker_.stop(deadline);
  lock.lock();
  const Deliver deliver = std::exchange(feed_->deliver, nullptr);
  const Instant since = feed_->reading_since;
  if (!deliver || since == Instant::max()) return;
  const bool overdue = Clock::now() - since > feed_->query_timeout;
  deliver(overdue ? feed_->timed_out() : fail("a read was still blocked in the driver as the round closed"),
          {}, !overdue);
}

}  // namespace wattlap
