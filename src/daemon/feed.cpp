#include "daemon/feed.hpp"

namespace wattlap {
namespace {

/// On AMD each read of the error counts queries the hardware.
constexpr Duration kShortestErrorsInterval = std::chrono::seconds(5);

Ticker::Pace pace_of_edges(bool only_on_request, Duration interval) {
  constexpr Duration kSeldom = std::chrono::hours(24);
  return only_on_request ? Ticker::Pace{kSeldom, kSeldom, false} : Ticker::Pace{interval, interval};
}

}  // namespace

Feed::Feed(Source& source, Duration interval, Duration query_timeout, Mailbox mailbox, Listener& listener)
    : source_(source),
      mailbox_(std::move(mailbox)),
      listener_(listener),
      counters_come_with_samples_(source.sample_counters_too()),
      // amd-smi's counter call is several times slower than its sample.
      counters_interval_(counters_come_with_samples_ ? interval : 2 * interval),
      errors_interval_(std::max(source.status_interval(), kShortestErrorsInterval)),
      sampler_(source, interval, query_timeout,
               [this](const Result<void>& outcome, const Sample& sample, bool cut_short) {
                 if (!cut_short)
                   mailbox_.post([&to = listener_, outcome, sample] { to.on_sample(outcome, sample); });
               }),
      edges_(pace_of_edges(counters_come_with_samples_, counters_interval_),
             [this](const PollFlag& cancel) {
               const Instant asked = Clock::now();
               mailbox_.post([&to = listener_, asked, edge = source_.read_edge(true, cancel)] {
                 to.on_edge(edge, asked);
               });
             }),
      statuses_({source.status_interval(), source.status_interval()},
                [this](const PollFlag& cancel) { read_status(cancel); }) {}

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
