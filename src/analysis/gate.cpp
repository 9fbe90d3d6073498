#include "analysis/gate.hpp"

#include <algorithm>

#include "analysis/regression.hpp"
#include "base/numbers.hpp"
#include "base/result.hpp"
#include "base/text.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

/// A value and its limit, spelled in full: rounding could make a breach look like a pass.
struct Quantity {
  std::string what;
  std::string_view unit;
  double scale = 1;

  std::string spell(double value) const { return fmt::format("{}{}", round_to(value * scale, 6), unit); }
};

enum class Side { at_most, at_least };

Check against_limit(std::string name, const Quantity& quantity, Figure value, double limit,
                    Side side = Side::at_most) {
  Check check{.name = std::move(name), .value = value, .limit = limit};
  if (!value) {
    check.message = quantity.what + " is unread";
    return check;
  }
  const bool holds = side == Side::at_most ? *value <= limit : *value >= limit;
  const char* breach = side == Side::at_most ? "over" : "under";
  check.status = holds ? Judgement::pass : Judgement::fail;
  check.message = fmt::format("{} is {}, {} the limit of {}", quantity.what, quantity.spell(*value),
                              holds ? "within" : breach, quantity.spell(limit));
  return check;
}

Check throttle_check(const CardReport& card, double limit) {
  const Quantity share{"its throttle share", "%", 100};
  Check check = against_limit("max-throttle-fraction", share, pinned_share(card), limit);
  const auto& bounds = card.power_throttle_bounds;
  const bool straddles = bounds && bounds->low <= limit && limit < bounds->high;
  if (!bounds || (check.value && !straddles)) return check;
  check.status = bounds->low > limit ? Judgement::fail : Judgement::pass;
  if (straddles) check.status = Judgement::unknown;
  const char* side = bounds->low > limit ? "over" : "within";
  check.message =
      fmt::format("its throttle share lies between {} and {}, {} the limit of {}{}", share.spell(bounds->low),
                  share.spell(bounds->high), straddles ? "on either side of" : side, share.spell(limit),
                  straddles ? "; measure for longer" : "");
  return check;
}

Check energy_check(const Report& report, double limit) {
  const Quantity energy{"the energy", " J"};
  Check check =
      against_limit("max-energy-j", energy, report.energy_j > 0.0 ? report.energy_j : std::nullopt, limit);
  if (!check.value || !has_warning(report, Warn::energy_mismatch)) return check;
  double sampled_j = 0;
  for (const int gpu : report.serving_gpus.value_or(std::vector<int>())) {
    const auto card = report.per_gpu.find(gpu);
    if (card == report.per_gpu.end()) return check;
    sampled_j += card->second.energy_integrated_j.value_or(card->second.energy_j.value_or(0));
  }
  if ((sampled_j <= limit) == (*check.value <= limit)) return check;
  check.status = Judgement::unknown;
  check.message = fmt::format("the counters give {} and the samples {}, on either side of the limit of {}",
                              energy.spell(*check.value), energy.spell(sampled_j), energy.spell(limit));
  return check;
}

Check latency_check(const Report& report, const std::string& name, double limit) {
  const auto found = report.latency_ms.find(name);
  Check check = against_limit("max-latency", {"the latency " + name, " ms"},
                              found == report.latency_ms.end() ? Figure() : found->second, limit);
  check.subject = name;
  if (check.status == Judgement::pass && has_warning(report, Warn::failed_requests)) {
    check.status = Judgement::unknown;
    check.message += ", but it leaves out the requests that failed";
  }
  if (found != report.latency_ms.end() || report.latency_ms.empty()) return check;
  std::vector<std::string> known;
  known.reserve(report.latency_ms.size());
  for (const auto& entry : report.latency_ms) known.push_back(entry.first);
  check.message += "; the report has " + shortened(join(known, ", "), 200);
  return check;
}

template <typename CheckCard>
void for_each_serving_card(const Report& report, std::vector<Check>& checks, CheckCard check_card) {
  const std::vector<int> serving = report.serving_gpus.value_or(std::vector<int>());
  for (const int gpu : serving) {
    const auto card = report.per_gpu.find(gpu);
    checks.push_back(check_card(card == report.per_gpu.end() ? CardReport{} : card->second));
    checks.back().gpu = gpu;
  }
  if (!serving.empty()) return;
  checks.push_back(check_card(CardReport{}));
  checks.back().message = "the report names no serving card";
}

void add_absolute_checks(const Report& report, const Limits& limits, std::vector<Check>& checks) {
  if (limits.max_power_w)
    checks.push_back(
        against_limit("max-power-w", {"the total power", " W"}, report.total_power_w, *limits.max_power_w));
  if (limits.max_per_gpu_power_w) {
    for_each_serving_card(report, checks, [&](const CardReport& card) {
      return against_limit("max-per-gpu-power-w", {"its mean power", " W"}, card.avg_power_w,
                           *limits.max_per_gpu_power_w);
    });
  }
  if (limits.max_throttle_fraction) {
    for_each_serving_card(report, checks, [&](const CardReport& card) {
      return throttle_check(card, *limits.max_throttle_fraction);
    });
  }
  if (limits.min_sclk_mhz) {
    for_each_serving_card(report, checks, [&](const CardReport& card) {
      return against_limit("min-sclk-mhz", {"its mean clock", " MHz"}, card.sclk_mean_mhz,
                           *limits.min_sclk_mhz, Side::at_least);
    });
  }
  if (limits.max_energy_j) checks.push_back(energy_check(report, *limits.max_energy_j));
  for (const auto& [name, limit] : limits.max_latency_ms)
    checks.push_back(latency_check(report, name, limit));
}

void withhold_judgement(std::vector<Check>& checks) {
  for (Check& check : checks) {
    if (check.status == Judgement::unknown) continue;
    check.status = Judgement::unknown;
    check.message = "not judged, because the round is not sound";
  }
}

std::vector<Check> checks_of_round(const Report& report, const RoundSummary& round, const Limits& limits) {
  std::vector<Check> checks{
      round.defect
          ? Check{.name = "round", .message = "the round cannot be judged, because " + round.defect->reason}
          : Check{.name = "round",
                  .status = Judgement::pass,
                  .message = "it ran to its end, and its cards were read"}};
  add_absolute_checks(report, limits, checks);
  if (round.defect) withhold_judgement(checks);
  return checks;
}

}  // namespace

std::string_view name_of(Judgement judgement) {
  if (judgement == Judgement::unknown) return "unknown";
  return judgement == Judgement::pass ? "pass" : "fail";
}

GateResult judge(const std::vector<std::pair<std::string, Report>>& reports, const Limits& limits,
                 const std::vector<RoundSummary>& baseline) {
  GateResult result;
  std::vector<RoundSummary> rounds;
  for (const auto& [path, report] : reports) {
    rounds.push_back(summary_of(report, reports.size() > 1 ? path : ""));
    for (Check& check : checks_of_round(report, rounds.back(), limits)) {
      check.round = rounds.back().path;
      result.checks.push_back(std::move(check));
    }
  }
  std::vector<Check> changes = check_against_baseline(rounds, limits, baseline, result.warnings);
  if (std::any_of(rounds.begin(), rounds.end(), [](const RoundSummary& round) { return round.defect; }))
    withhold_judgement(changes);
  result.checks.insert(result.checks.end(), changes.begin(), changes.end());

  const auto any = [&](Judgement status) {
    return std::any_of(result.checks.begin(), result.checks.end(),
                       [&](const Check& check) { return check.status == status; });
  };
  result.status = any(Judgement::unknown) ? Judgement::unknown : Judgement::pass;
  if (any(Judgement::fail)) result.status = Judgement::fail;
  return result;
}

}  // namespace wattlap
