#include "telemetry/feed.hpp"

#include <future>

namespace wattlap {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSeldom = 24h;
constexpr Duration kTimeForQuickEdge = 100ms;
constexpr Duration kTimeForLastLook = 300ms;

}  // namespace

Feed::~Feed() {
  // A subscriber may ask for another kind of read, so every thread stops before any is destroyed.
  for (auto* worker : {&snapshots_, &health_, &edges_, &last_status_, &statuses_}) {
    if (*worker) (*worker)->stop(Instant{});
  }
  if (sampler_) sampler_->stop(Instant{});
}

Snapshot Feed::read_once(Source& source, const SnapshotRequest& request, const PollFlag& cancel) {
  const auto beside_sample = [&](bool wanted, auto read) {
    return std::async(wanted && request.sample ? std::launch::async : std::launch::deferred,
                      [wanted, read] { return wanted ? read() : decltype(read()){}; });
  };
  auto health = beside_sample(request.health != nullptr,
                              [&] { return request.health->read(request.health_of, cancel); });
  auto status = beside_sample(request.errors || request.processes,
                              [&] { return source.read_status(request.errors, cancel); });
  auto edge = beside_sample(request.edge.has_value(),
                            [&] { return source.read_edge(request.edge == Edge::opening, cancel); });
  // A driver's slow readings, such as the cap, are refreshed in the first sample after an edge.
  if (source.backend().is_quick) edge.wait_for(kTimeForQuickEdge);
  Snapshot snapshot;
  if (request.sample) snapshot.sampled = source.read_sample(snapshot.sample, cancel);
  snapshot.edge = edge.get();
  snapshot.status = status.get();
  snapshot.health = health.get();
  return snapshot;
}

void Feed::subscribe_to_snapshots(SnapshotRequest request, Worker::Pace pace,
                                  std::function<void(Snapshot)> subscriber) {
  snapshots_.emplace(std::move(pace), [this, request = std::move(request),
                                       subscriber = std::move(subscriber)](const PollFlag& cancel) {
    Snapshot snapshot = read_once(source_, request, cancel);
    if (!cancel.raised()) subscriber(std::move(snapshot));
  });
}

void Feed::subscribe_to_samples(Sampler::Deliver subscriber, std::optional<Instant> window_opened) {
  sampler_.emplace(source_, interval_, query_timeout_, std::move(subscriber), window_opened);
}

Duration Feed::counters_interval() const {
  // A tool's counter call is several times slower than its sample.
  return (is_quick() ? 1 : 2) * interval_.value_or(source_.backend().sample_interval);
}

void Feed::subscribe_to_edges(OnEdge subscriber, bool keep_current) {
  on_edge_ = std::move(subscriber);
  if (keep_current) source_.sample_counters_too();
  const auto unasked = [this, keep_current] { return keep_current && !is_quick(); };
  edges_.emplace(Worker::Pace{kSeldom,
                              kSeldom,
                              unasked(),
                              {},
                              [this, unasked] { return unasked() ? counters_interval() : kSeldom; }},
                 [this, unasked](const PollFlag& cancel) { read_edge(unasked(), cancel); });
}

void Feed::want_edge(std::optional<Edge> edge) {
  const std::lock_guard lock(edge_mutex_);
  edge_wanted_ = edge;
  if (edge) edges_->restart_ticks();
}

void Feed::read_edge(bool unasked, const PollFlag& cancel) {
  std::unique_lock lock(edge_mutex_);
  const std::optional<Edge> wanted = std::exchange(edge_wanted_, std::nullopt);
  lock.unlock();
  const Instant asked = Clock::now();
  if (wanted || unasked) on_edge_(source_.read_edge(wanted != Edge::closing, cancel), asked);
}

void Feed::stop_edges() {
  edges_->stop(Instant{});
  const PollFlag cancelled;
  cancelled.raise();
  read_edge(false, cancelled);
}

void Feed::subscribe_to_status(OnStatus subscriber, Worker::Pace pace,
                               std::optional<Duration> errors_interval) {
  on_status_ = std::move(subscriber);
  errors_wanted_ = errors_interval.has_value();
  statuses_.emplace(std::move(pace), [this, errors_interval](const PollFlag& cancel) {
    read_due_status(errors_interval, cancel);
  });
}

void Feed::want_errors() {
  errors_wanted_ = true;
  want_status();
}

void Feed::read_status(bool with_errors, const PollFlag& cancel) {
  const Instant asked = Clock::now();
  on_status_(source_.read_status(with_errors, cancel), with_errors, asked);
}

void Feed::read_due_status(std::optional<Duration> errors_interval, const PollFlag& cancel) {
  const bool with_errors = errors_wanted_.exchange(false) ||
                           (errors_interval && Clock::now() - errors_read_ > *errors_interval * 9 / 10);
  if (with_errors) {
    errors_read_ = Clock::now();
    read_status(true, cancel);
  }
  const bool has_processes = with_errors && is_quick();
  if (processes_wanted_ && !has_processes && !errors_wanted_) read_status(false, cancel);
}

void Feed::end_status(bool with_errors) {
  statuses_->wind_down();
  last_status_.emplace(Worker::Pace{kSeldom, kSeldom}, [this, with_errors](const PollFlag& cancel) {
    const Instant look_ends = Clock::now() + kTimeForLastLook;
    // A driver takes one read of this kind at a time.
    if (is_quick()) statuses_->stop(look_ends);
    if (with_errors) read_status(true, cancel);
    statuses_->stop(look_ends);
  });
}

void Feed::stop_status(Instant deadline) {
  (last_status_ ? last_status_ : statuses_)->stop(deadline);
}

void Feed::subscribe_to_health(std::unique_ptr<HealthReader> reader, std::vector<Card> cards,
                               OnHealth subscriber) {
  const Duration interval = source_.backend().health_interval;
  health_.emplace(Worker::Pace{interval, interval},
                  [reader = std::shared_ptr(std::move(reader)), cards = std::move(cards),
                   subscriber = std::move(subscriber)](const PollFlag& cancel) {
                    const Instant asked = Clock::now();
                    subscriber(reader->read(cards, cancel), asked);
                  });
}

}  // namespace wattlap
