#include "round/recording.hpp"

namespace wattlap {
namespace {

/// A sample under way as the round ends counts for nothing, but letting it end beats killing it.
constexpr Duration kTimeForLastSample = std::chrono::seconds(1);

}  // namespace

Recording::Recording(Source& source, const RecordingSettings& settings, std::optional<EdgeRead> opening,
                     std::vector<Observer*> observers, Observer* prompt_observer)
    : source_(source),
      observers_(observers),
      state_(settings.round, std::move(observers), prompt_observer),
      patience_(settings.query_timeout) {
  // A trimmed window's edges fall between samples.
  if (settings.round.trims) source.sample_counters_too();
  if (settings.source_hung) patience_.spend();
  if (opening) patience_.note(*opening);
  const Instant now = Clock::now();
  state_.begin(now, std::move(opening));
  sampler_.emplace(source, settings.interval, settings.query_timeout,
                   std::bind_front(&Recording::take_sample, this),
                   settings.round.starts_in_boot ? std::nullopt : std::optional(now));
  edge_thread_ = std::thread([this] { read_edges(); });
}

Recording::~Recording() {
  stop_threads(Instant{});
}

Recording::Wait Recording::enter(PhaseChange change) {
  marked_ = true;
  return add_boundary(std::move(change));
}

Recording::Wait Recording::end() {
  sampler_->wind_down();
  return add_boundary({.at = Clock::now(), .command_waits = true});
}

Recording::Wait Recording::add_boundary(PhaseChange change) {
  const std::lock_guard lock(mutex_);
  const Instant now = Clock::now();
  if (!change.phase) ended_ = now;
  const Duration limit = patience_.limit();
  change.command_waits = change.command_waits && limit > Duration::zero();
  const auto [ticket, needs_edge] = state_.enter(change);
  const bool held = needs_edge && change.command_waits;
  awaited_ = held ? std::optional(ticket) : std::nullopt;
  if (!held) restart_sampler();
  if (needs_edge) announce_edge();
  edge_wanted_.notify_one();
  // The end of the round also waits for a read that an earlier mark chose not to wait for.
  return {ticket, held || !change.phase ? now + limit : now};
}

void Recording::restart_sampler() {
  sampler_->set_window(state_.phases().phase() == Phase::measured ? std::optional(Clock::now())
                                                                  : std::nullopt);
  sampler_->restart_ticks();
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
    restart_sampler();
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
      restart_sampler();
    }
    progress_.raise();
  }
}

void Recording::take_sample(const Result<void>& outcome, const Sample& sample, bool cut_short) {
  const std::lock_guard lock(mutex_);
  const bool is_first = !std::exchange(sampled_, true);
  if (outcome) {
    state_.add_sample(sample);
  } else if (!cut_short || is_first) {
    // A read that we cut short is no fault of the source's, unless it never answered at all.
    state_.add_sample_error(outcome.error().message);
  }
}

std::optional<Phase> Recording::phase() {
  const std::lock_guard lock(mutex_);
  return state_.phases().phase();
}

bool Recording::is_backed_up() {
  const std::lock_guard lock(mutex_);
  return sequencer_.is_backed_up();
}

RoundTally Recording::checkpoint() {
  const int generation = source_.generation();
  const std::lock_guard lock(mutex_);
  return state_.tally(Clock::now(), generation);
}

RoundTally Recording::finish() {
  std::unique_lock lock(mutex_);
  const bool worth_waiting = patience_.limit() > Duration::zero();
  lock.unlock();
  stop_threads(worth_waiting ? ended_ + kTimeForLastSample : Instant{});
  return checkpoint();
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
