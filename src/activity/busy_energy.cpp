#include "activity/busy_energy.hpp"

#include <algorithm>

#include "analysis/sample_rows.hpp"
#include "base/numbers.hpp"

namespace wattlap {
namespace {

constexpr std::int64_t kFewestSamplesInSpan = 3;

struct PowerAt {
  double time_sec = 0;
  double watts = 0;
};

/// Power is taken as a straight line between samples, and as level before the first and after the last.
class SpanEnergy {
 public:
  SpanEnergy(double start_sec, double stop_sec, WindowActivityReport& target)
      : start_sec_(start_sec), stop_sec_(stop_sec), target_(&target) {}

  double start_sec() const { return start_sec_; }
  double stop_sec() const { return stop_sec_; }

  void add(PowerAt from, PowerAt to) {
    const double begin = std::max(from.time_sec, start_sec_);
    const double end = std::min(to.time_sec, stop_sec_);
    if (end <= begin) return;
    const double slope = (to.watts - from.watts) / (to.time_sec - from.time_sec);
    joules_ += (end - begin) * (from.watts + slope * ((begin + end) / 2 - from.time_sec));
    longest_gap_sec_ = std::max(longest_gap_sec_, to.time_sec - from.time_sec);
    if (to.time_sec < stop_sec_) ++samples_;
  }

  void publish(double longest_gap_allowed_sec) const {
    if (samples_ >= kFewestSamplesInSpan && longest_gap_sec_ <= longest_gap_allowed_sec)
      target_->energy_j = round_to(joules_, 3);
  }

 private:
  double start_sec_;
  double stop_sec_;
  WindowActivityReport* target_;
  double joules_ = 0;
  double longest_gap_sec_ = 0;
  std::int64_t samples_ = 0;
};

struct CardEnergy {
  std::vector<SpanEnergy> spans;
  std::size_t first_open = 0;
  std::optional<PowerAt> last;
  std::int64_t measured_samples = 0;

  void add(PowerAt next) {
    if (last && next.time_sec <= last->time_sec) return;
    const PowerAt from = last.value_or(PowerAt{0, next.watts});
    while (first_open < spans.size() && spans[first_open].stop_sec() <= from.time_sec) ++first_open;
    for (std::size_t at = first_open; at < spans.size() && spans[at].start_sec() < next.time_sec; ++at)
      spans[at].add(from, next);
    last = next;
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
      cards[*device->gpu].spans.emplace_back(window.start_sec + *work.lead_in_sec,
                                             window.start_sec + window.time_sec - *work.tail_sec, work);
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
  auto read = read_sample_rows(samples_path, [&](const SampleRow& row) {
    const auto card = cards.find(row.gpu);
    if (card == cards.end() || !(row.power_w > 0.0)) return;
    card->second.add({row.time_sec, *row.power_w});
    if (row.phase == Phase::measured) ++card->second.measured_samples;
  });
  if (!read) return read;
  for (auto& [gpu, card] : cards) {
    if (!samples_match(report, gpu, card.measured_samples))
      return fail("{} does not hold the samples that the report counts", samples_path);
  }
  for (auto& [gpu, card] : cards) {
    if (card.last) card.add({card.spans.back().stop_sec(), card.last->watts});
    for (const SpanEnergy& span : card.spans)
      span.publish(longest_sample_gap_sec(report.interval_sec.value_or(0)));
  }
  for (auto& [key, device] : activity.devices) {
    if (device && device->gpu && device->busy_ns) device->energy_j = summed_energy(*device);
  }
  return {};
}

}  // namespace wattlap
