#include "control/governor_plan.hpp"

#include <algorithm>
#include <cmath>

namespace wattlap {
namespace {

/// AMD takes any whole number, and then noise would cause a write at every step. NVIDIA's steps are this
/// wide.
constexpr double kStepWhereAnyWillDoMhz = 15;

/// The ends are kept, so that phi 0 and 1 give just what they name.
std::vector<double> steps_between(const Range& range, const GovernorRule& rule, double top_mhz) {
  std::vector<double> steps = range.steps;
  std::erase_if(steps, [&](double mhz) { return mhz > top_mhz; });
  if (!range.steps.empty()) return steps;
  const double high = std::max(std::round(rule.high_mhz), range.least);
  const double low = std::max(std::round(rule.low_mhz), range.least);
  for (int step = 0; low + step * kStepWhereAnyWillDoMhz < high; ++step)
    steps.push_back(low + step * kStepWhereAnyWillDoMhz);
  steps.push_back(high);
  return steps;
}

}  // namespace

Result<GovernorPlan> GovernorPlan::make(const GovernorOptions& options, const std::vector<FoundCard>& cards,
                                        const Request& base) {
  // As in GEOPM the cards share one range: here, what all of them can do.
  double least = 0;
  double most = HUGE_VAL;
  for (const FoundCard& found : cards) {
    const CardState& state = found.state;
    const Range range = state.sclk_mhz.value_or(Range{});
    const ClockLimits in_force = state.settings.sclk.value_or(ClockLimits{});
    const double top = base.sclk_limit_mhz.value_or(in_force.most_mhz.value_or(range.most.value_or(0)));
    const auto settings = settings_for({.sclk_limit_mhz = top}, found);
    if (!settings) return failure_of(settings);
    // On AMD a limit starts just above the lowest clock.
    least = std::max(least, state.locks_clocks ? range.least : range.least - 1);
    most = std::min(most, *settings->sclk->most_mhz);
  }
  const auto rule = GovernorRule::resolve(options.phi, least, most, options.efficient_mhz);
  if (!rule) return failure_of(rule);
  GovernorPlan plan;
  plan.rule_ = *rule;
  plan.base_ = {.power_cap_w = base.power_cap_w};
  for (const FoundCard& found : cards)
    plan.cards_.push_back(
        {found.card.number, found.state.locks_clocks, steps_between(*found.state.sclk_mhz, *rule, most)});
  return plan;
}

Request GovernorPlan::request_for(std::size_t index, double mhz) const {
  Request request = base_;
  // MI300 refuses a minimum that equals the maximum, so there only the upper limit moves.
  (cards_[index].locks ? request.sclk_lock_mhz : request.sclk_limit_mhz) =
      nearest_step(cards_[index].steps_mhz, mhz);
  return request;
}

Requests GovernorPlan::first_requests() const {
  Requests requests;
  for (std::size_t index = 0; index < cards_.size(); ++index)
    requests[number(index)] = request_for(index, rule_.high_mhz);
  return requests;
}

}  // namespace wattlap
