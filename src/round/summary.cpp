#include "round/summary.hpp"

#include <cmath>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/limiter.hpp"
#include "round/assessment.hpp"
#include "round/explain.hpp"
#include "round/summary_work.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLongestError = 200;
constexpr int kTimeDecimals = 6;

std::optional<std::string> cut_to_length(const std::optional<std::string>& message) {
  if (!message) return std::nullopt;
  return std::string(first_characters(valid_utf8(*message), kLongestError));
}

void add_cards(const Assessment& assessment, Report& report) {
  report.serving_gpus.emplace();
  for (const CardAssessment& card : assessment.cards) {
    report.per_gpu[card.gpu] = card.figures;
    if (card.unread()) report.unread_gpus.push_back(card.gpu);
    if (card.counts()) report.serving_gpus->push_back(card.gpu);
    if (assessment.adds_to_totals(card) &&
        is_power_throttled(card.figures, assessment.rules.throttle_threshold))
      report.power_throttled_gpus.push_back(card.gpu);
  }
  const Figure total = assessment.sum_over_serving([](auto& card) { return card.figures.avg_power_w; });
  report.total_power_w = round_to(total, 2);
  if (total) report.avg_power_w = round_to(*total / static_cast<double>(report.serving_gpus->size()), 2);
  report.max_power_w = assessment.max_over_serving([](auto& card) { return card.figures.max_power_w; });
  report.energy_j =
      round_to(assessment.sum_over_serving([](auto& card) { return card.figures.energy_j; }), 3);
}

void add_node(const FigureRules& rules, Report& report) {
  const NodeTally& node = rules.round.node;
  report.node_query_errors = node.errors;
  if (const Figure share = rules.node_limited_fraction())
    report.node = {round_to(node.power_w.values.mean(rules.all.time_sec)->value, 2), node.limit_w.constant(),
                   share};
}

void add_phases(const Assessment& assessment, Report& report) {
  for (std::size_t index = 0; index < kPhaseNames.size(); ++index) {
    const auto time_sec = assessment.rules.round.phase_sec[index];
    if (!time_sec) continue;
    const Figure power = assessment.sum_over_serving([&](const CardAssessment& card) -> Figure {
      if (index == index_of(Phase::measured)) return card.figures.avg_power_w;
      const Series& series = card.tally->power_w[index];
      if (!assessment.rules.covers(series, static_cast<Phase>(index)) ||
          assessment.rules.all.card(card.gpu).samples_contradicted)
        return std::nullopt;
      return pinned(series.values.mean(*time_sec), tolerance::kMean, 2);
    });
    report.phases[std::string(kPhaseNames[index])] = {round_to(*time_sec, kTimeDecimals), round_to(power, 2)};
  }
}

WindowReport window_report(const WindowTally& window, const Assessment& assessment, Instant started) {
  std::map<int, CardReport> cards;
  std::vector<std::optional<std::string>> limiters;
  for (const CardAssessment& card : assessment.cards) {
    if (card.is_ruled_out()) continue;
    cards[card.gpu] = figures_over(window, card.gpu, *card.tally, assessment.rules);
    limiters.push_back(assessment.adds_to_totals(card) ? cards[card.gpu].limiter : std::nullopt);
  }
  const auto of_card = [&](Figure CardReport::*field) {
    return [&cards, field](const CardAssessment& card) { return cards.at(card.gpu).*field; };
  };
  const Figure clocks_mhz = assessment.sum_over_serving(of_card(&CardReport::sclk_mean_mhz));
  return {
      .name = window.name,
      .start_sec = round_to(to_seconds(window.start - started), kTimeDecimals),
      .time_sec = round_to(window.time_sec, kTimeDecimals),
      .energy_j = round_to(assessment.sum_over_serving(of_card(&CardReport::energy_j)), 3),
      .power_throttle_fraction = assessment.max_over_serving(of_card(&CardReport::power_throttle_fraction)),
      .total_power_w = round_to(assessment.sum_over_serving(of_card(&CardReport::avg_power_w)), 2),
      .sclk_mean_mhz = round_to(rounded_ratio(clocks_mhz, static_cast<double>(cards.size())), 1),
      .limiter = combined_limiter(limiters)};
}

}  // namespace

void summarise(const RoundTally& tally, const RoundContext& context, Report& report) {
  const Assessment assessment = assess(context.scope, context.holders,
                                       FigureRules(tally, context.interval, context.throttle_threshold));
  const WindowTally& all = assessment.rules.all;
  report.phase = std::string(name_of(Phase::measured));
  report.interval_sec = to_seconds(context.interval);
  report.throttle_threshold = context.throttle_threshold;
  report.samples = tally.measured_samples;
  if (all.time_is_known()) report.measured_sec = round_to(tally.measured_sec(), kTimeDecimals);
  report.windows_total = all.count;
  if (all.count > 0 && all.with_counters == all.count)
    report.edge_uncertainty_sec = round_to(all.slack.farthest_sec, kTimeDecimals);
  report.query_errors = tally.sample_errors.count;
  report.last_error = cut_to_length(tally.sample_errors.last);
  report.throttle_query_errors = tally.counter_errors.count;
  report.throttle_last_error = cut_to_length(tally.counter_errors.last);

  add_cards(assessment, report);
  add_node(assessment.rules, report);
  for (const CardAssessment& card : assessment.cards) {
    report.per_gpu[card.gpu].active_region = active_region_of(
        *card.tally, assessment.rules, to_seconds(tally.began.value_or(context.started) - context.started));
  }
  add_phases(assessment, report);
  for (std::size_t place = 0; place < std::min(tally.windows.size(), kMostWindowsListed); ++place)
    report.windows.push_back(window_report(tally.windows[place], assessment, context.started));
  explain(assessment, context, report);
  add_work(assessment, context, report);
}

}  // namespace wattlap
