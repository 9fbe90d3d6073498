// The recorder keeps running sums. The model here keeps everything, and applies the rules at the end.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "support/scripted_round.hpp"

namespace wattlap {
namespace {

constexpr int kCards = 3;

int pick(int low, int high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

bool one_in(int times) {
  return pick(1, times) == times;
}

struct Window {
  int start = 0;
  int end = 0;
  CountersByCard opening;
  CountersByCard closing;
};

struct History {
  std::vector<Window> windows;
  std::vector<Sample> samples;
};

void add_counters(Window& window, int gpu) {
  const auto count = [](int value) { return static_cast<std::uint64_t>(value); };
  const int rise = one_in(15) ? pick(-5, 0) : pick(1, 2000);
  const int limited = one_in(15) ? pick(-2, 2500) : pick(0, std::max(rise, 0));
  if (!one_in(30)) window.opening[gpu] = one_in(30) ? Counters{} : ticks(5000, 100);
  if (!one_in(30)) window.closing[gpu] = ticks(count(5000 + rise), count(100 + limited));
}

/// Samples a stretch, with reads that may have begun in the one before.
void sample_stretch(ScriptedRound& round, History& history, int start, int end) {
  for (int time = start; time < end; time += one_in(20) ? 4 : 1) {
    Sample sample{{at(time - (one_in(4) ? 0.25 : 0)), at(time + 0.25)}, {}};
    for (int gpu = 0; gpu < kCards; ++gpu) {
      if (!one_in(12))
        sample.cards.push_back(working(gpu, one_in(12) ? Figure() : pick(100, 1400), pick(1, 24) * 100));
    }
    round.recorder.on_sample(sample);
    history.samples.push_back(sample);
  }
}

History play(ScriptedRound& round) {
  History history;
  int time = 0;
  round.enter(Phase::boot, time);
  for (int left = pick(0, 4); left > 0; --left) {
    Window window{.start = time + pick(0, 6)};
    window.end = window.start + pick(1, 8);
    for (int gpu = 0; gpu < kCards; ++gpu) add_counters(window, gpu);
    sample_stretch(round, history, time, window.start);
    round.open(window.start, window.opening);
    sample_stretch(round, history, window.start, window.end);
    round.close(window.end, window.closing);
    time = window.end;
    history.windows.push_back(window);
  }
  round.enter(std::nullopt, time);
  return history;
}

std::pair<std::int64_t, Figure> model_share(const History& history, int gpu) {
  std::int64_t read = 0;
  double all = 0;
  double limited = 0;
  for (const Window& window : history.windows) {
    if (!window.opening.contains(gpu) || !window.closing.contains(gpu) || !window.opening.at(gpu).ticks)
      continue;
    const double rise = static_cast<double>(*window.closing.at(gpu).ticks) - 5000;
    const double held = static_cast<double>(*window.closing.at(gpu).limited_ticks[0]) - 100;
    if (rise <= 0 || held < 0 || held > rise) continue;
    ++read;
    all += rise;
    limited += held;
  }
  return {read, read > 0 && read == std::ssize(history.windows) ? Figure(limited / all) : std::nullopt};
}

/// The mean of what `value_of` gives, unless there is a gap of over 3 s in the windows laid end to end.
template <typename Value>
Figure model_mean(const History& history, int gpu, Value value_of, double counted_from = 0) {
  std::vector<double> times{0};
  std::vector<double> values;
  double offset = 0;
  double unsampled = 0;
  for (const Window& window : history.windows) {
    bool sampled = false;
    for (const Sample& sample : history.samples) {
      const auto card =
          std::find_if(sample.cards.begin(), sample.cards.end(), [&](const auto& c) { return c.gpu == gpu; });
      const bool inside = sample.span.began >= at(window.start) && sample.span.ended <= at(window.end);
      sampled = sampled || inside;
      const Figure value = inside && card != sample.cards.end() ? value_of(*card) : std::nullopt;
      if (value) times.push_back(offset + to_seconds(sample.span.middle() - at(window.start)));
      if (value >= counted_from) values.push_back(*value);
    }
    offset += window.end - window.start;
    if (!sampled) unsampled += window.end - window.start;
  }
  if (unsampled > std::max(1.0, 0.1 * offset)) return std::nullopt;
  times.push_back(offset);
  std::adjacent_difference(times.begin(), times.end(), times.begin());
  if (values.empty() || *std::max_element(times.begin(), times.end()) > 3) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

bool agree(Figure published, Figure exact, double last_digit) {
  return published && exact ? std::abs(*published - *exact) <= last_digit * 0.5001 : published == exact;
}

void recorder_matches_model() {
  ScriptedRound round;
  round.context.scope.named = true;
  for (int gpu = 0; gpu < kCards; ++gpu)
    round.context.scope.cards.push_back({.partitions = {{.number = gpu}}});
  const History history = play(round);
  const Report report = round.report();

  Figure total = 0;
  for (const auto& [gpu, card] : report.per_gpu) {
    const auto [windows_read, share] = model_share(history, gpu);
    const Figure power = model_mean(history, gpu, [](const CardSample& s) { return s.power_w; });
    const Figure clock = model_mean(
        history, gpu, [](const CardSample& s) { return Figure(s.sclk.awake_sum_mhz); }, 500);
    RC_ASSERT(*card.windows_read == windows_read);
    RC_ASSERT(agree(card.power_throttle_fraction, share, 1e-4));
    RC_ASSERT(agree(card.avg_power_w, power, 0.01));
    RC_ASSERT(agree(card.sclk_mean_mhz, clock, 0.1));
    RC_ASSERT(std::count(report.unread_gpus.begin(), report.unread_gpus.end(), gpu) == (power ? 0 : 1));
    total = total && power ? Figure(*total + *power) : std::nullopt;
  }
  RC_ASSERT(agree(report.total_power_w, total, 0.01 * (kCards + 1)));
  RC_ASSERT(*report.windows_total == std::ssize(history.windows));
}

TEST(RecorderProperty, AgreesWithANaiveModel) {
  rc::detail::TestParams parameters;
  parameters.seed = 20260101;
  parameters.maxSuccess = 500;
  const auto result =
      rc::detail::checkTestable(recorder_matches_model, rc::detail::TestMetadata{}, parameters);
  std::ostringstream description;
  rc::detail::printResultMessage(result, description);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << description.str();
}

}  // namespace
}  // namespace wattlap
