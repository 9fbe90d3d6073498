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
  Status errors = errors_ && !errors_->errors.empty()
                      ? *errors_
                      : Feed::read_once(source, {.errors = true}, cancel).status;
  EdgeRead opening = Feed::read_once(source, {.edge = Edge::opening}, cancel).edge;
  const RoundContext context{.scope = {.cards = bench_.scope.cards, .named = true},
                             .started = Clock::now(),
                             .interval = bench_.options.interval.value_or(source.backend().sample_interval)};
  Recording recording(source,
                      {.interval = context.interval,
                       .round = {.query_timeout = bench_.options.source.query_timeout},
                       .lists_processes = false},
                      std::move(opening), std::move(errors), {});
  load();
  const Recording::Wait closing = recording.end();
  while (!recording.wait_is_over(closing) && !cancel.raised()) {
    std::array<pollfd, 2> watched{{{cancel.fd(), POLLIN, 0}, {recording.progress().fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), poll_timeout_ms(closing.deadline));
    recording.progress().clear();
  }
  Report report;
  summarise(
      recording.finish(cancel.raised() ? Instant{} : Clock::now() + bench_.options.source.query_timeout),
      context, report);
  const StatusTally events = recording.status();
  errors_ = events.at_end();
  events.add_to(report);
  return report;
}

}  // namespace wattlap::diag
