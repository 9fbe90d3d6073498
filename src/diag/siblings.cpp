#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "diag/telemetry.hpp"

namespace wattlap::diag {
namespace {

// Sound cards of one model differ by a few percent under a cap.
constexpr double kSlowRatio = 0.90;
constexpr double kFarTooSlowRatio = 0.75;

std::optional<double> median_of_siblings(const Contender& card, const std::vector<Contender>& all,
                                         const std::string& test) {
  std::vector<double> rates;
  for (const Contender& other : all) {
    const bool alike = card.model && other.model == card.model && other.partitions == card.partitions &&
                       other.power_cap_w == card.power_cap_w;
    if (alike && other.gpu != card.gpu && other.rates.contains(test)) rates.push_back(other.rates.at(test));
  }
  if (rates.empty()) return std::nullopt;
  std::sort(rates.begin(), rates.end());
  return (rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2;
}

}  // namespace

Outcome judge_against_siblings(const Contender& card, const std::vector<Contender>& all) {
  if (card.rates.empty()) return {Grade::skip, "no speed was measured that is provably this card's"};
  Outcome outcome{Grade::pass};
  std::vector<std::string> parts;
  for (const auto& [test, rate] : card.rates) {
    const auto ratio = rounded_ratio(rate, median_of_siblings(card, all, test));
    if (!ratio) continue;
    outcome.figures[test + "_ratio"] = *ratio;
    parts.push_back(fmt::format("{} at {:.0f}%", test, 100 * *ratio));
    if (*ratio < kSlowRatio)
      outcome.grade = std::max(outcome.grade, *ratio < kFarTooSlowRatio ? Grade::fail : Grade::warn);
  }
  if (parts.empty()) return {Grade::skip, "no other card of this model and cap was measured"};
  outcome.message = join(parts, " and ") + " of its siblings' median";
  if (outcome.grade != Grade::pass) outcome.message += "; check its cooling and clock limits";
  return outcome;
}

}  // namespace wattlap::diag
