#include "daemon/feed.hpp"

namespace wattlap {
namespace {

/// On AMD each read of the error counts queries the hardware.
constexpr Duration kShortestErrorsInterval = std::chrono::seconds(5);

constexpr Duration kSeldom = std::chrono::hours(24);

Source& with_counters(Source& source) {
  source.sample_counters_too();
  return source;
}

}  // namespace

Feed::Feed(Source& source, std::optional<Duration> interval, Duration query_timeout, Mailbox mailbox,
           Listener& listener)
    : source_(with_counters(source)),
      mailbox_(std::move(mailbox)),
      listener_(listener),
      interval_(interval),
      errors_interval_(std::max(source.status_interval(), kShortestErrorsInterval)),
      sampler_(source, interval, query_timeout, std::bind_front(&Feed::take_sample, this)),
      edges_({kSeldom,
              kSeldom,
              !source.is_direct(),
              {},
              [this] { return source_.is_direct() ? kSeldom : counters_interval(); }},
             [this](const PollFlag& cancel) {
               const Instant asked = Clock::now();
               mailbox_.post([&to = listener_, asked, edge = source_.read_edge(true, cancel)] {
                 to.on_edge(edge, asked);
               });
             }),
      statuses_({source.status_interval(), source.status_interval()},
                [this](const PollFlag& cancel) { read_status(cancel); }) {}

Duration Feed::counters_interval() const {
  // amd-smi's counter call is several times slower than its sample.
  return (source_.is_direct() ? 1 : 2) * interval_.value_or(source_.default_interval());
}

void Feed::take_sample(const Result<void>& outcome, const Sample& sample, bool cut_short) {
  if (cut_short) return;
  const Instant began = sample.span.began;
  const bool is_dense = dense_interval(began - window_opened_.load(), sample.interval) < sample.interval;
  const bool is_wanted = sample_wanted_.load() > last_usual_sample_ && sample_wanted_.load() <= began;
  const bool extra =
      outcome && sample.direct && is_dense && !is_wanted && began - last_usual_sample_ < sample.interval;
  if (!extra) last_usual_sample_ = began;
  // Only some listeners take the extra samples.
  Sample posted = sample;
  if (posted.pace) posted.pace = sample.interval;
  mailbox_.post([&to = listener_, outcome, posted = std::move(posted), extra] {
    to.on_sample(outcome, posted, extra);
  });
}

void Feed::want_sample() {
  sample_wanted_ = Clock::now();
  sampler_.restart_ticks();
}

void Feed::note_window_opened() {
  window_opened_ = Clock::now();
  sampler_.set_window(window_opened_);
  sampler_.restart_ticks();
}

void Feed::want_errors() {
  errors_wanted_ = true;
  statuses_.restart_ticks();
}

void Feed::read_status(const PollFlag& cancel) {
  const bool wanted = errors_wanted_.exchange(false);
  const auto read = [&](bool with_errors) {
    const Instant asked = Clock::now();
    mailbox_.post([&to = listener_, with_errors, asked, status = source_.read_status(with_errors, cancel)] {
      to.on_status(status, with_errors, asked);
    });
  };
  const bool with_errors = wanted || Clock::now() - errors_read_ > errors_interval_ * 9 / 10;
  if (with_errors) {
    errors_read_ = Clock::now();
    read(true);
  }
  const bool has_processes = with_errors && source_.is_direct();
  if (processes_wanted_ && !has_processes && !errors_wanted_) read(false);
}

}  // namespace wattlap
