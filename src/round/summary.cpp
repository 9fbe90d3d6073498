#include "round/summary.hpp"

#include <cmath>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "round/assessment.hpp"
#include "round/explain.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLongestError = 200;
constexpr int kTimeDecimals = 6;

/// Where the samples were lost no card's power is read, yet the counters of one that served are whole.
bool adds_to_totals(const CardAssessment& card, const Assessment& assessment) {
  return card.counts() ||
         (is_serving(card.role) && assessment.rules.round.samples_lost[index_of(Phase::measured)]);
}

/// Combines one figure of every serving card. Unread if there is none, or if any card or part is.
template <typename Read, typename Combine>
Figure over_serving(const Assessment& assessment, Read read, Combine combine) {
  Figure result;
  for (const CardAssessment& card : assessment.cards) {
    if (card.role == Role::idle) continue;
    if (!adds_to_totals(card, assessment)) return std::nullopt;
    const Figure part = read(card);
    if (!part) return std::nullopt;
    result = result ? combine(*result, *part) : *part;
  }
  return result;
}

template <typename Read>
Figure sum_over_serving(const Assessment& assessment, Read read) {
  return over_serving(assessment, read, [](double a, double b) { return a + b; });
}

template <typename Read>
Figure max_over_serving(const Assessment& assessment, Read read) {
  return over_serving(assessment, read, [](double a, double b) { return std::max(a, b); });
}

std::optional<std::string> cut_to_length(const std::optional<std::string>& message) {
  if (!message) return std::nullopt;
  return std::string(first_characters(valid_utf8(*message), kLongestError));
}

void add_cards(const Assessment& assessment, Report& report) {
  report.serving_gpus.emplace();
  for (const CardAssessment& card : assessment.cards) {
    report.per_gpu[card.gpu] = card.figures.report;
    if (card.unread()) report.unread_gpus.push_back(card.gpu);
    if (card.counts()) report.serving_gpus->push_back(card.gpu);
    if (adds_to_totals(card, assessment) &&
        card.figures.report.power_throttle_fraction >= assessment.rules.throttle_threshold) {
      report.power_throttled_gpus.push_back(card.gpu);
    }
  }
  const Figure total =
      sum_over_serving(assessment, [](auto& card) { return card.figures.report.avg_power_w; });
  report.total_power_w = round_to(total, 2);
  if (total) report.avg_power_w = round_to(*total / static_cast<double>(report.serving_gpus->size()), 2);
  report.max_power_w =
      max_over_serving(assessment, [](auto& card) { return card.figures.report.max_power_w; });
  report.energy_j =
      round_to(sum_over_serving(assessment, [](auto& card) { return card.figures.report.energy_j; }), 3);
}

void add_node(const FigureRules& rules, Report& report) {
  const NodeTally& node = rules.round.node;
  report.node_query_errors = node.errors;
  if (const Figure share = rules.node_limited_fraction())
    report.node = {round_to(node.power_w.values.mean(), 2), node.limit_w.constant(), share};
}

void add_phases(const Assessment& assessment, Report& report) {
  for (std::size_t index = 0; index < kPhaseNames.size(); ++index) {
    const auto time_sec = assessment.rules.round.phase_sec[index];
    if (!time_sec) continue;
    const Figure power = sum_over_serving(assessment, [&](const CardAssessment& card) -> Figure {
      const Series& series = card.tally->power_w[index];
      if (!assessment.rules.covers(series, static_cast<Phase>(index))) return std::nullopt;
      return round_to(series.values.mean(), 2);
    });
    report.phases[std::string(kPhaseNames[index])] = {round_to(*time_sec, kTimeDecimals), round_to(power, 2)};
  }
}

void add_windows(const Assessment& assessment, Instant started, Report& report) {
  for (const WindowTally& window : assessment.rules.round.windows) {
    const auto sums_of = [&](const CardAssessment& card) {
      const auto found = window.cards.find(card.gpu);
      return found == window.cards.end() ? CardWindow{} : found->second;
    };
    const Figure energy = sum_over_serving(assessment, [&](const CardAssessment& card) {
      return round_to(window_energy_j(card.figures, sums_of(card), window, assessment.rules), 3);
    });
    const Figure share = max_over_serving(assessment, [&](auto& card) { return sums_of(card).power_share; });
    report.windows.push_back({window.name, round_to(to_seconds(window.start - started), kTimeDecimals),
                              round_to(window.time_sec, kTimeDecimals), round_to(energy, 3),
                              round_to(share, 4)});
  }
}

void add_work(const RoundTally& tally, const RoundContext& context, Report& report) {
  const bool incomplete = context.work_is_incomplete(tally) || context.work_outran_window;
  for (const auto& [kind, amount] : context.work) {
    report.work[kind] = amount;

    report.joules_per[kind] = incomplete ? std::nullopt : rounded_ratio(report.energy_j, amount);
    report.per_second[kind] = incomplete ? std::nullopt : rounded_ratio(amount, report.measured_sec);
  }
}

}  // namespace

void summarise(const RoundTally& tally, const RoundContext& context, Report& report) {
  report.phase = std::string(name_of(Phase::measured));
  report.interval_sec = to_seconds(context.interval);
  report.throttle_threshold = context.throttle_threshold;
  report.samples = tally.measured_samples;
  report.measured_sec = round_to(tally.measured_sec(), kTimeDecimals);
  report.windows_total = tally.windows_total;
  if (tally.windows_total > 0 && tally.windows_with_counters == tally.windows_total) {
    report.edge_uncertainty_sec = round_to(tally.slack.farthest_sec, kTimeDecimals);
  }
  report.query_errors = tally.sample_errors.count;
  report.last_error = cut_to_length(tally.sample_errors.last);
  report.throttle_query_errors = tally.counter_errors.count;
  report.throttle_last_error = cut_to_length(tally.counter_errors.last);

  const Assessment assessment =
      assess(context.scope, FigureRules(tally, context.interval, context.throttle_threshold));
  add_cards(assessment, report);

  add_node(assessment.rules, report);
  for (const CardAssessment& card : assessment.cards) {
    report.per_gpu[card.gpu].active_region = active_region_of(
        *card.tally, assessment.rules, to_seconds(tally.began.value_or(context.started) - context.started));
  }
  add_phases(assessment, report);
  add_windows(assessment, context.started, report);
  add_work(tally, context, report);
  explain(assessment, context, report);
}

}  // namespace wattlap
