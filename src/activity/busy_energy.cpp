#include "activity/busy_energy.hpp"

#include <algorithm>

#include "analysis/sample_rows.hpp"
#include "base/numbers.hpp"
#include "telemetry/integral.hpp"

namespace wattlap {
namespace {

constexpr std::int64_t kFewestSamplesInSpan = 3;

struct Span {
  Instant start;
  Instant stop;
  WindowActivityReport* target = nullptr;
};

Instant into_round(double seconds) {
  return Instant{} + from_seconds(seconds);
}

struct CardEnergy {
  std::vector<Span> spans;
  std::size_t first_open = 0;
  SampleHistory power;
  std::int64_t measured_samples = 0;

  /// Gives the spans that end before `time` their energy.
  void settle(Instant time) {
    for (; first_open < spans.size() && spans[first_open].stop < time; ++first_open) {
      const Span& span = spans[first_open];
      const auto joules = power.between(span.start, span.stop);
      if (!joules || joules->samples < kFewestSamplesInSpan || joules->unread_sec > 0) continue;
      // The trace shows the card at work up to both ends, so only the samples inside bound its power.
      const Bounded inside = power.between(span.start, span.stop, Duration::zero())->sum;
      const double value = joules->sum.value;
      if (Bounded{std::min(inside.low, value), value, std::max(inside.high, value)}.is_within(
              tolerance::kEnergy))
        span.target->energy_j = round_to(value, 3);
    }
  }

  void add(Instant time, double watts, Duration longest_gap) {
    power.add(time, watts, longest_gap);
    settle(time);
    const Instant start = first_open < spans.size() ? std::min(time, spans[first_open].start) : time;
    power.merge_between(start, time);
    power.forget_before(start);
  }
};

std::map<int, CardEnergy> spans_by_card(const Report& report, ActivityReport& activity) {
  std::map<int, CardEnergy> cards;
  for (auto& [key, device] : activity.devices) {
    if (!device || !device->gpu) continue;
    for (std::size_t index = 0; index < device->windows.size(); ++index) {
      WindowActivityReport& work = device->windows[index];
      const WindowReport& window = report.windows[index];
      if (!work.busy_ns) continue;
      cards[*device->gpu].spans.push_back({into_round(window.start_sec + *work.lead_in_sec),
                                           into_round(window.start_sec + window.time_sec - *work.tail_sec),
                                           &work});
    }
  }
  return cards;
}

Figure summed_energy(const DeviceActivityReport& device) {
  double joules = 0;
  for (const WindowActivityReport& window : device.windows) {
    if (window.busy_ns && !window.energy_j) return std::nullopt;
    joules += window.energy_j.value_or(0);
  }
  return round_to(joules, 3);
}

}  // namespace

Result<void> add_busy_energy(const std::string& samples_path, const Report& report,
                             ActivityReport& activity) {
  std::map<int, CardEnergy> cards = spans_by_card(report, activity);
  if (cards.empty()) return {};
  const Duration longest_gap = from_seconds(longest_sample_gap_sec(report.interval_sec.value_or(0)));
  auto read = read_sample_rows(samples_path, [&](const SampleRow& row) {
    const auto card = cards.find(row.gpu);
    if (card == cards.end() || !(row.power_w > 0.0)) return;
    card->second.add(into_round(row.time_sec), *row.power_w, longest_gap);
    if (row.phase == Phase::measured) ++card->second.measured_samples;
  });
  for (auto& [gpu, card] : cards) {
    card.settle(Instant::max());
    if (read && !samples_match(report, gpu, card.measured_samples))
      read = fail("{} does not hold the samples that the report counts", samples_path);
  }
  if (!read) {
    for (const auto& [gpu, card] : cards) {
      for (const Span& span : card.spans) span.target->energy_j.reset();
    }
    return read;
  }
  for (auto& [key, device] : activity.devices) {
    if (device && device->gpu && device->busy_ns) device->energy_j = summed_energy(*device);
  }
  return {};
}

}  // namespace wattlap
