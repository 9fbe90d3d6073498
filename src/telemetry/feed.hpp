#pragma once

#include <atomic>
#include <mutex>

#include "device/backend.hpp"
#include "telemetry/sampler.hpp"

namespace wattlap {

/// The kinds of reading to take together.
struct SnapshotRequest {
  bool sample = false;
  std::optional<Edge> edge;
  bool errors = false;
  bool processes = false;  ///< Ask for these or the errors, not both.
  HealthReader* health = nullptr;
  std::vector<Card> health_of;
};

/// Readings that were taken together. What was not asked for is empty.
struct Snapshot {
  Result<void> sampled;
  Sample sample;
  EdgeRead edge;
  Status status;
  std::map<int, HealthReadings> health;
};

/// Reads the cards, and hands each timed reading to its subscriber. Nothing else reads a started source.
///
/// Each subscription has a thread, so that a slow kind of read holds up no other. A subscriber is called on
/// that thread, and must not block. `asked` is just before a read began: it serves all who wanted one by
/// then.
class Feed {
 public:
  using OnEdge = std::function<void(const EdgeRead& edge, Instant asked)>;
  using OnStatus = std::function<void(const Status& status, bool with_errors, Instant asked)>;
  using OnHealth = std::function<void(std::map<int, HealthReadings> readings, Instant asked)>;

  /// With no `interval`, samples come at the backend's own.
  Feed(Source& source, std::optional<Duration> interval, Duration query_timeout)
      : source_(source), interval_(interval), query_timeout_(query_timeout) {}
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// Waits for the readings, which it takes side by side, so that a slow or hung source costs its time once.
  static Snapshot read_once(Source& source, const SnapshotRequest& request, const PollFlag& cancel);
  void subscribe_to_snapshots(SnapshotRequest request, Worker::Pace pace,
                              std::function<void(Snapshot)> subscriber);

  void subscribe_to_samples(Sampler::Deliver subscriber, std::optional<Instant> window_opened = std::nullopt);
  Sampler& sampler() { return *sampler_; }

  /// With `keep_current`, the counters come all the time: in the samples, or else at counters_interval().
  void subscribe_to_edges(OnEdge subscriber, bool keep_current);
  /// Asks for a read, or with nothing takes the request back.
  void want_edge(std::optional<Edge> edge);
  Duration counters_interval() const;

  /// The error counts come at `errors_interval`, if there is one, and the processes at each tick while
  /// wanted.
  void subscribe_to_status(OnStatus subscriber, Worker::Pace pace, std::optional<Duration> errors_interval);
  void want_processes(bool wanted) { processes_wanted_ = wanted; }
  void want_status() { statuses_->restart_ticks(); }
  void want_errors();
  /// Ends the subscription, after one more read of the error counts if `with_errors`.
  void end_status(bool with_errors);

  void subscribe_to_health(std::unique_ptr<HealthReader> reader, std::vector<Card> cards,
                           OnHealth subscriber);
  void want_health() { health_->restart_ticks(); }

  /// Each gives a read that is under way until `deadline`. Its subscriber hears nothing after it returns.
  void stop_snapshots(Instant deadline) { snapshots_->stop(deadline); }
  void stop_status(Instant deadline);
  /// An edge that is still wanted is delivered as a failed read.
  void stop_edges();

 private:
  void read_edge(bool unasked, const PollFlag& cancel);
  void read_status(bool with_errors, const PollFlag& cancel);
  void read_due_status(std::optional<Duration> errors_interval, const PollFlag& cancel);
  bool is_quick() const { return source_.backend().is_quick; }

  Source& source_;
  std::optional<Duration> interval_;
  Duration query_timeout_;
  OnEdge on_edge_;
  std::mutex edge_mutex_;
  std::optional<Edge> edge_wanted_;
  OnStatus on_status_;
  std::atomic<bool> errors_wanted_ = false;
  std::atomic<bool> processes_wanted_ = false;
  Instant errors_read_;

  std::optional<Sampler> sampler_;
  std::optional<Worker> edges_;
  std::optional<Worker> statuses_;
  std::optional<Worker> last_status_;
  std::optional<Worker> health_;
  std::optional<Worker> snapshots_;
};

}  // namespace wattlap
