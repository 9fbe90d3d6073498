#include "inspect/live_reader.hpp"

#include <algorithm>
#include <future>

#include "telemetry/counter_track.hpp"

namespace wattlap {

LiveReading LiveReader::read(const PollFlag& cancel) {
  // A direct source refreshes its slow readings after an edge, and amd-smi is best called side by side.
  const bool quick = source_.default_interval() < std::chrono::seconds(1);
  auto next_edge = std::async(quick ? std::launch::deferred : std::launch::async,
                              [&] { return source_.read_edge(false, cancel); });
  if (quick) next_edge.wait();
  Sample sample;
  const Result<void> sampled = source_.read_sample(sample, cancel);
  LiveReading reading{.time_unix = unix_time_sec()};
  const EdgeRead before = std::exchange(edge_, next_edge.get());
  if (!sample.failures.empty()) reading.error = sample.card_error();
  if (!sampled) {
    reading.error = sampled.error().message;
    sample = {};
  }

  for (const CardSample& card : sample.cards) {
    const bool known = std::any_of(scope_.cards.begin(), scope_.cards.end(),
                                   [&](const Card& each) { return each.number() == card.gpu; });
    if (!known && scope_.open_ended) scope_.cards.push_back({.partitions = {{.number = card.gpu}}});
  }
  for (const Card& each : scope_.cards) {
    const int gpu = each.number();
    const auto found = std::find_if(sample.cards.begin(), sample.cards.end(),
                                    [&](const CardSample& card) { return card.gpu == gpu; });
    LiveCard card{found == sample.cards.end() ? CardSample{.gpu = gpu} : *found};
    if (edge_.slow.contains(gpu)) card.sample.power_cap_w = edge_.slow.at(gpu).power_cap_w;
    if (const auto change = CounterTrack::throttle_across(before, edge_, gpu))
      card.throttle_fraction = change->share(kPowerCause);
    reading.cards.push_back(card);
  }
  return reading;
}

}  // namespace wattlap
