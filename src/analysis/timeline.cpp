#include "analysis/timeline.hpp"

#include <algorithm>
#include <array>

#include "analysis/sample_rows.hpp"
#include "base/file.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kSlices = 1024;
constexpr double kFirstSliceSec = 1e-4;
constexpr double kLatestSec = 1e9;
constexpr std::size_t kMostCardsKept = 128;

/// Which phases the rows of one slice of time were in.
struct PhaseSlice {
  std::array<std::int64_t, kPhaseNames.size()> rows{};
  double first_sec = HUGE_VAL;
  double last_sec = -HUGE_VAL;

  void merge(const PhaseSlice& other) {
    for (std::size_t index = 0; index < rows.size(); ++index) rows[index] += other.rows[index];
    first_sec = std::min(first_sec, other.first_sec);
    last_sec = std::max(last_sec, other.last_sec);
  }
};

template <typename AnySlice>
void merge_pairs(std::vector<AnySlice>& slices) {
  for (std::size_t index = 0; index < kSlices / 2; ++index) {
    AnySlice pair = slices[2 * index];
    pair.merge(slices[2 * index + 1]);
    slices[index] = pair;
  }
  std::fill(slices.begin() + kSlices / 2, slices.end(), AnySlice{});
}

void add_value(Slice& slice, double time_sec, Figure value) {
  slice.merge(value > 0.0 ? Slice{1, 1, time_sec, *value, *value, *value} : Slice{.rows = 1});
}

/// A phase changed somewhere between two samples. If a window has an edge there, that is where.
double change_between(double earlier_sec, double later_sec, const Report& report) {
  for (const WindowReport& window : report.windows) {
    for (const double edge : {window.start_sec, window.start_sec + window.time_sec}) {
      if (earlier_sec <= edge && edge <= later_sec) return edge;
    }
  }
  return (earlier_sec + later_sec) / 2;
}

/// The file's length is not known beforehand, so slices double in width whenever time runs past the last.
class Thinner {
 public:
  explicit Thinner(const Report& report) : report_(report) { timeline_.slice_sec = kFirstSliceSec; }

  void add(const SampleRow& sample) {
    const auto& [time_sec, phase, gpu, power_w, sclk_mhz] = sample;
    while (time_sec >= timeline_.slice_sec * kSlices) widen();
    const auto index = std::min(static_cast<std::size_t>(time_sec / timeline_.slice_sec), kSlices - 1);
    timeline_.end_sec = std::max(timeline_.end_sec, time_sec);
    PhaseSlice row{.first_sec = time_sec, .last_sec = time_sec};
    row.rows[index_of(phase)] = 1;
    phases_[index].merge(row);

    auto card = timeline_.cards.find(gpu);
    if (card == timeline_.cards.end()) {
      if (timeline_.cards.size() == kMostCardsKept) return;
      card =
          timeline_.cards.emplace(gpu, CardTimeline{std::vector<Slice>(kSlices), std::vector<Slice>(kSlices)})
              .first;
    }
    add_value(card->second.power_w[index], time_sec, power_w);
    add_value(card->second.sclk_mhz[index], time_sec, sclk_mhz);
    if (phase == Phase::measured && power_w) ++card->second.measured_samples;
  }

  Timeline finish() {
    for (const WindowReport& window : report_.windows) {
      const double end_sec = window.start_sec + window.time_sec;
      if (window.start_sec <= timeline_.end_sec && end_sec < kLatestSec)
        timeline_.end_sec = std::max(timeline_.end_sec, end_sec);
    }
    add_phase_spans();
    for (const auto& [gpu, card] : timeline_.cards)
      timeline_.matches_report =
          timeline_.matches_report && samples_match(report_, gpu, card.measured_samples);
    return std::move(timeline_);
  }

 private:
  void widen() {
    timeline_.slice_sec *= 2;
    merge_pairs(phases_);
    for (auto& [gpu, card] : timeline_.cards) {
      merge_pairs(card.power_w);
      merge_pairs(card.sclk_mhz);
    }
  }

  void add_phase_spans() {
    std::vector<PhaseSpan>& spans = timeline_.phases;
    for (const PhaseSlice& slice : phases_) {
      const auto* commonest = std::max_element(slice.rows.begin(), slice.rows.end());
      if (*commonest == 0) continue;
      const std::string_view phase = kPhaseNames[static_cast<std::size_t>(commonest - slice.rows.begin())];
      if (spans.empty() || spans.back().phase != phase) {
        const double start_sec =
            spans.empty() ? 0 : change_between(spans.back().end_sec, slice.first_sec, report_);
        if (!spans.empty()) spans.back().end_sec = start_sec;
        spans.push_back({std::string(phase), start_sec});
      }
      spans.back().end_sec = slice.last_sec;
    }
    if (!spans.empty()) spans.back().end_sec = timeline_.end_sec;
  }

  const Report& report_;
  Timeline timeline_;
  std::vector<PhaseSlice> phases_{kSlices};
};

}  // namespace

void Slice::merge(const Slice& other) {
  rows += other.rows;
  count += other.count;
  time_sum += other.time_sum;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

Result<Timeline> read_timeline(const Report& report, const std::string& report_path) {
  const std::string path = path_beside(report_path, report.samples_file.value_or(""));
  Thinner thinner(report);
  const auto read = read_sample_rows(path, [&](const SampleRow& row) { thinner.add(row); });
  if (!read) return failure_of(read);
  Timeline timeline = thinner.finish();
  if (timeline.cards.empty()) return fail("{}: it holds no sample", path);
  return timeline;
}

}  // namespace wattlap
