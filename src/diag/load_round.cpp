#include "diag/load_round.hpp"

#include <poll.h>

#include <array>

#include "round/recording.hpp"
#include "round/status_tally.hpp"
#include "round/summary.hpp"

namespace wattlap::diag {

Report LoadRounds::record(const std::function<void()>& load) {
  Source& source = bench_.source;
  const PollFlag& cancel = bench_.cancel;
  StatusTally events;
  events.begin(errors_ && !errors_->errors.empty() ? *errors_ : source.read_status(true, cancel));
  EdgeRead opening = source.read_edge(true, cancel);
  const RoundContext context{.scope = {.cards = bench_.scope.cards, .named = true},
                             .started = Clock::now(),
                             .interval = bench_.options.interval.value_or(source.default_interval())};
  Recording recording(source,
                      {.interval = context.interval, .query_timeout = bench_.options.source.query_timeout},
                      std::move(opening), {}, nullptr);
  load();
  const Recording::Wait closing = recording.end();
  while (!recording.wait_is_over(closing) && !cancel.raised()) {
    std::array<pollfd, 2> watched{{{cancel.fd(), POLLIN, 0}, {recording.progress().fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), poll_timeout_ms(closing.deadline));
    recording.progress().clear();
  }
  Report report;
  summarise(recording.finish(), context, report);
  errors_ = source.read_status(true, cancel);
  events.end(*errors_);
  events.add_to(report);
  return report;
}

}  // namespace wattlap::diag
