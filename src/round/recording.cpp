#include "round/recording.hpp"

namespace wattlap {
namespace {

/// A sample under way as the round ends counts for nothing, but letting it end beats killing it.
constexpr Duration kTimeForLastSample = std::chrono::seconds(1);

std::vector<Observer*> led_by(Observer& first, std::vector<Observer*> rest) {
  rest.insert(rest.begin(), &first);
  return rest;
}

}  // namespace

Recording::Recording(Source& source, const RecordingSettings& settings, std::optional<EdgeRead> opening,
                     std::vector<Observer*> observers, Observer& prompt_observer)
    : source_(source),
      observers_(observers),
      trimmer_(led_by(recorder_, std::move(observers)), settings.trims && source.sample_counters_too()),
      sequencer_({&trimmer_, &prompt_observer}),
      patience_(settings.query_timeout),
      track_(settings.starts_in_boot) {
  if (settings.source_hung) patience_.spend();
  if (opening) patience_.note(*opening);
  const Instant now = Clock::now();
  sequencer_.add_boundary({.phase = track_.phase(), .left = now, .entered = now, .edge = std::move(opening)},
                          false, false);
  sampler_.emplace(source, settings.interval, settings.query_timeout,
                   std::bind_front(&Recording::take_sample, this));
  edge_thread_ = std::thread([this] { read_edges(); });
}

Recording::~Recording() {
  stop_threads(Instant{});
}

Recording::Wait Recording::enter(Phase phase, std::optional<std::string> window_name, bool command_waits) {
  marked_ = true;
  return add_boundary({.phase = phase, .window_name = std::move(window_name)}, command_waits);
}

Recording::Wait Recording::end() {
  sampler_->wind_down();
  return add_boundary({}, true);
}

Recording::Wait Recording::add_boundary(Boundary boundary, bool command_waits) {
  const std::lock_guard lock(mutex_);
  const Instant now = Clock::now();
  boundary.left = boundary.entered = now;
  if (!boundary.phase) ended_ = now;
  const bool needs_edge = track_.advance(boundary);

  const Duration limit = patience_.limit();
  const bool held = needs_edge && command_waits && limit > Duration::zero();
  const Ticket ticket = sequencer_.add_boundary(std::move(boundary), needs_edge, held);
  awaited_ = held ? std::optional(ticket) : std::nullopt;
  if (!held) sampler_->restart_ticks();
  if (needs_edge) announce_edge();
  edge_wanted_.notify_one();
  // The end of the round also waits for a read that an earlier mark chose not to wait for.
  return {ticket, held || !track_.phase() ? now + limit : now};
}

bool Recording::wait_is_over(const Wait& wait) {
  const std::lock_guard lock(mutex_);
  if (sequencer_.complete(wait.ticket)) return true;
  const Instant now = Clock::now();
  if (now < wait.deadline) return false;
  if (awaited_ == wait.ticket) {
    awaited_.reset();
    patience_.spend();
    patience_.note({});
    sequencer_.stop_waiting(now);
    announce_edge();
    sampler_->restart_ticks();
  }
  return true;
}

void Recording::announce_edge() const {
  for (Observer* observer : observers_) observer->on_edge();
}

void Recording::read_edges() {
  std::unique_lock lock(mutex_);
  for (;;) {
    edge_wanted_.wait(lock, [this] { return sequencer_.needs_edge() || stopping_; });
    if (!sequencer_.needs_edge()) return;
    const Instant asked = Clock::now();
    const bool opening = sequencer_.only_opens_window();
    lock.unlock();
    const EdgeRead edge = source_.read_edge(opening, cancel_edges_);
    lock.lock();

    patience_.note(edge);
    if (edge.timed_out && awaited_) patience_.spend();
    sequencer_.add_edge(edge, asked, Clock::now());
    if (awaited_ && sequencer_.complete(*awaited_)) {
      awaited_.reset();
      announce_edge();
      sampler_->restart_ticks();
    }
    progress_.raise();
  }
}

void Recording::take_sample(const Result<void>& outcome, const Sample& sample, bool cut_short) {
  const std::lock_guard lock(mutex_);
  const bool is_first = !std::exchange(sampled_, true);
  if (outcome) {
    sequencer_.add_sample(sample);
  } else if (!cut_short || is_first) {
    // A read that we cut short is no fault of the source's, unless it never answered at all.
    recorder_.on_sample_error(outcome.error().message);
  }
}

std::optional<Phase> Recording::phase() {
  const std::lock_guard lock(mutex_);
  return track_.phase();
}

bool Recording::is_backed_up() {
  const std::lock_guard lock(mutex_);
  return sequencer_.is_backed_up();
}

void Recording::set_duration(Ticket window, Duration duration) {
  const std::lock_guard lock(mutex_);
  trimmer_.set_duration(window, duration);
}

RoundTally Recording::checkpoint() {
  std::unique_lock lock(mutex_);
  Recorder copy = recorder_;
  trimmer_.replay(copy);
  const Instant now = sequencer_.held_since().value_or(Clock::now());
  lock.unlock();
  copy.on_boundary({.left = now, .entered = now});
  return copy.tally();
}

const RoundTally& Recording::finish() {
  std::unique_lock lock(mutex_);
  const bool worth_waiting = patience_.limit() > Duration::zero();
  lock.unlock();
  stop_threads(worth_waiting ? ended_ + kTimeForLastSample : Instant{});
  return recorder_.tally();
}

void Recording::stop_threads(Instant sampler_deadline) {
  if (!edge_thread_.joinable()) return;
  cancel_edges_.raise();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    edge_wanted_.notify_one();
  }
  edge_thread_.join();
  sampler_->stop(sampler_deadline);
}

}  // namespace wattlap
