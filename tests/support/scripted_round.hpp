#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "round/round_state.hpp"
#include "round/summary.hpp"

namespace wattlap {

inline Instant at(double seconds) {
  return Instant{} + from_seconds(1000 + seconds);
}

/// A card at work: it holds half its VRAM, and has one die.
inline CardSample working(int gpu, std::optional<double> watts, double clock_mhz = 1000,
                          double limit_mhz = 2400) {
  CardSample sample{.gpu = gpu, .power_w = watts, .gpu_busy_fraction = 1.0, .vram_fraction = 0.5};
  sample.sclk.add_die(clock_mhz, 500, limit_mhz);
  return sample;
}

inline Counters ticks(std::uint64_t all, std::uint64_t power_limited, std::uint64_t heat_limited = 0) {
  return {.ticks = all, .limited_ticks = {power_limited, 0, heat_limited, 0, 0}};
}

inline Counters energy(double joules) {
  return {.energy_uj = static_cast<std::uint64_t>(joules * 1e6)};
}

using CountersByCard = std::map<int, Counters>;

/// A round written out by hand, which starts in boot at time 0. Reads take no time unless a test says so.
class ScriptedRound {
 public:
  explicit ScriptedRound(bool trims = false)
      : state(std::make_unique<RoundState>(RoundState::Settings{true, trims})) {
    state->begin(at(0), std::nullopt);
    context.scope.open_ended = true;
    context.started = at(0);
    context.interval = from_seconds(1);
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the round that it owns
  void enter(std::optional<Phase> phase, double time, std::optional<EdgeRead> edge = std::nullopt) {
    state->enter({.phase = phase, .at = at(time)});
    if (state->edge_wanted()) state->add_edge(std::move(edge).value_or(EdgeRead{}), at(time), at(time));
  }

  static EdgeRead edge(double began, double ended, CountersByCard counters) {
    return {.span = {at(began), at(ended)}, .counters = std::move(counters)};
  }

  void open(double time, CountersByCard counters = {}) {
    enter(Phase::measured, time, edge(time, time, std::move(counters)));
  }
  void close(double time, CountersByCard counters = {}) {
    enter(Phase::finished, time, edge(time, time, std::move(counters)));
  }

  void sample(double time, std::vector<CardSample> cards, double took = 0) {
    state->add_sample(
        {.span = {at(time), at(time + took)}, .cards = std::move(cards), .interval = context.interval});
  }

  /// One sample each second, from `first` to `last`.
  void samples(int first, int last, const std::vector<CardSample>& cards) {
    for (int time = first; time <= last; ++time) sample(time, cards);
  }

  /// The next window, of 10 s, in which `cards` are sampled.
  void window(CountersByCard opening, CountersByCard closing,
              const std::vector<CardSample>& cards = {working(0, 700)}) {
    open(next_start_, std::move(opening));
    samples(next_start_, next_start_ + 9, cards);
    close(next_start_ + 10, std::move(closing));
    next_start_ += 100;
  }

  Report report() const {
    Report made;
    summarise(state->tally(at(1e6)), context, made);
    return made;
  }

  CardReport card(int gpu = 0) const { return report().per_gpu.at(gpu); }

  std::set<std::string> codes() const {
    std::set<std::string> found;
    for (const Warning& warning : report().warnings) found.insert(warning.code.name());
    return found;
  }

  std::string message(const std::string& code) const {
    for (const Warning& warning : report().warnings) {
      if (warning.code.name() == code) return warning.message;
    }
    return "(no such warning)";
  }

  std::unique_ptr<RoundState> state;
  RoundContext context;

 private:
  int next_start_ = 0;
};

}  // namespace wattlap
