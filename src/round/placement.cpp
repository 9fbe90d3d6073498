#include "round/placement.hpp"

#include <vector>

#include "round/series.hpp"
#include "telemetry/integral.hpp"

namespace wattlap {
namespace {

double between(const SampleHistory& history, Instant from, Instant to) {
  const auto integral = to > from ? history.between(from, to) : std::nullopt;
  return integral ? integral->sum.value : 0;
}

/// By card, its power above the least that it drew, while it was working.
std::map<int, SampleHistory> power_of_work(std::span<const Sample* const> samples) {
  std::map<int, double> least_w;
  for (const Sample* sample : samples) {
    for (const CardSample& card : sample->cards) {
      if (!card.power_w) continue;
      double& least = least_w.try_emplace(card.gpu, *card.power_w).first->second;
      least = std::min(least, *card.power_w);
    }
  }
  std::map<int, SampleHistory> cards;
  for (const Sample* sample : samples) {
    for (const CardSample& card : sample->cards) {
      if (card.power_w)
        cards[card.gpu].add(sample->span.middle(),
                            is_working(card) ? *card.power_w - least_w.at(card.gpu) : 0);
    }
  }
  return cards;
}

}  // namespace

bool is_working(const CardSample& card) {
  return card.gpu_busy_fraction.value_or(1) >= kWorkingBusyFraction;
}

Placement place_timer(std::span<const Sample* const> samples, Instant earliest, Instant latest,
                      Duration length, Instant end) {
  SampleHistory total_w;
  std::map<int, double> last_w;
  std::vector<Instant> starts{earliest, latest};
  for (const Sample* sample : samples) {
    for (const CardSample& card : sample->cards) {
      if (card.power_w) last_w[card.gpu] = *card.power_w;
    }
    double watts = 0;
    for (const auto& entry : last_w) watts += entry.second;
    const Instant time = sample->span.middle();
    if (last_w.empty()) continue;
    total_w.add(time, watts);
    for (const Instant start : {time, time - length}) {
      if (start > earliest && start < latest) starts.push_back(start);
    }
  }
  std::sort(starts.begin(), starts.end());

  // Most timers start at their marker, so a later start has to gain more than the samples' noise.
  constexpr double kShareWorthMoving = 0.001;
  const double noise_j = kShareWorthMoving * between(total_w, earliest, earliest + length);
  Placement placement{earliest};
  double gain_j = 0;
  double best_j = 0;
  for (std::size_t index = 1; index < starts.size(); ++index) {
    gain_j += between(total_w, starts[index - 1] + length, starts[index] + length) -
              between(total_w, starts[index - 1], starts[index]);
    if (gain_j <= best_j + noise_j) continue;
    best_j = gain_j;
    placement.start = starts[index];
  }
  for (const auto& [gpu, work_w] : power_of_work(samples)) {
    placement.work_outside_j[gpu] =
        between(work_w, earliest, placement.start) + between(work_w, placement.start + length, end);
  }
  return placement;
}

}  // namespace wattlap
