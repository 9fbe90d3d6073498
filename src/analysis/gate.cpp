#include "analysis/gate.hpp"

#include <algorithm>

#include "analysis/comparability.hpp"
#include "analysis/statistics.hpp"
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

/// The kind of work that the round shares with its baseline; nothing if either counts none at all.
/// Fails where totals would mislead: the round did none of the work that the baseline did.
Result<std::optional<std::string>> shared_kind_of_work(const RoundSummary& round,
                                                       const std::vector<const RoundSummary*>& baseline) {
  const auto usual = main_kind_of_work(baseline);
  const std::map<std::string, double> done = round.work();
  if (!usual || done.empty()) return std::nullopt;
  if (done.contains(*usual) && done.at(*usual) <= 0) return fail("the round's count of {} is 0", *usual);
  if (done.contains(*usual)) return usual;
  for (const auto& entry : done) {
    const auto counts_it = [&](const RoundSummary* each) {
      return each->metric(metric::kWork + entry.first) > 0.0;
    };
    if (entry.second > 0 && std::any_of(baseline.begin(), baseline.end(), counts_it)) return entry.first;
  }
  return fail("the round counts no {}, which the baseline does", *usual);
}

/// A cost against the baseline's mean, for each unit of work where both count it.
Check regression_check(std::string name, std::string_view cost, const char* total, double limit,
                       const RoundSummary& round, const std::vector<const RoundSummary*>& baseline) {
  const auto shared = shared_kind_of_work(round, baseline);
  if (!shared) return {.name = std::move(name), .limit = limit, .message = shared.error().message};
  const std::optional<std::string>& kind = *shared;
  const auto cost_of = [&](const RoundSummary& each) -> Figure {
    if (!kind) return each.metric(total);
    // A unit's cost is that of the windows that did it, and the report knows when it cannot be told.
    if (total == std::string_view(metric::kEnergy)) return each.metric(metric::kJoulesPer + *kind);
    const Figure rate = each.metric(metric::kRate + *kind);
    return rate > 0.0 ? Figure(1 / *rate) : std::nullopt;
  };
  std::vector<double> references;
  for (const RoundSummary* each : baseline) {
    if (cost_of(*each) > 0.0) references.push_back(*cost_of(*each));
  }

  Check unknown{.name = name, .limit = limit};
  if (const auto mixed = mixed_settings(baseline)) {
    unknown.message = fmt::format("the baseline's rounds ran at {}, so their mean means nothing", *mixed);
  } else if (references.empty()) {
    unknown.message = fmt::format("no usable round of the baseline has its {} read", cost);
  } else if (!cost_of(round)) {
    unknown.message = fmt::format("the {} is unread", cost);
  }
  if (!unknown.message.empty()) return unknown;
  const std::string what = fmt::format("the change in {}{}, against the mean of {},", cost,
                                       kind ? " for each " + wording::unit_of_work(*kind) : "",
                                       counted(references.size(), "baseline round"));
  return against_limit(std::move(name), {what, "%", 100},
                       round_to(*cost_of(round) / estimate_mean(references).mean - 1, 6), limit);
}

/// Why the baseline is no measure of the round, unless the user meant it to differ so.
std::optional<std::string> why_unlike(const Repeats& judged, const Repeats& baseline, const Limits& limits) {
  auto differences = differences_between({&judged, &baseline});
  // With a kind of work that all of them count, costs are set against each other for each unit of it.
  const auto kind = shared_kind_of_work(*judged.rounds.front(), baseline.rounds);
  if (!kind || *kind) differences.erase("work");
  std::vector<std::string> names;
  std::vector<std::string> sentences;
  for (const auto& [name, sentence] : differences) {
    if (limits.allowed_differences.contains(name)) continue;
    names.push_back(name);
    sentences.push_back(sentence);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format("not judged, because {}; if that is meant, add --allow-different {}",
                     join(sentences, "; "), join(names, ","));
}

void add_regression_checks(const RoundSummary& round, const Limits& limits,
                           const std::vector<RoundSummary>& baseline, GateResult& result) {
  Repeats usable{.name = "baseline"};
  for (const RoundSummary& each : baseline) {
    if (each.defect) {
      result.warnings.push_back(left_out_warning(each));
    } else {
      usable.rounds.push_back(&each);
    }
  }
  const Repeats judged{.name = "this round", .rounds = {&round}};
  if (!round.defect) warn_of_unlike_rounds({&judged, &usable}, result.warnings);
  if (const auto mixed =
          usable.rounds.empty() ? std::nullopt : mixed_settings({&round, usable.rounds.front()})) {
    result.warnings.push_back({Warn::mixed_settings, {}, "this round and its baseline ran at " + *mixed});
  }
  const auto unlike = mixed_settings(usable.rounds) ? std::nullopt : why_unlike(judged, usable, limits);
  const auto add = [&](const char* name, const char* cost, const char* total, Figure limit) {
    if (!limit) return;
    result.checks.push_back(unlike ? Check{.name = name, .limit = limit, .message = *unlike}
                                   : regression_check(name, cost, total, *limit, round, usable.rounds));
  };
  add("max-energy-regression", "energy", metric::kEnergy, limits.max_energy_regression);
  add("max-slowdown", "time", metric::kTime, limits.max_slowdown);
}

}  // namespace

std::string_view name_of(Judgement judgement) {
  if (judgement == Judgement::unknown) return "unknown";
  return judgement == Judgement::pass ? "pass" : "fail";
}

GateResult judge(const Report& report, const Limits& limits, const std::vector<RoundSummary>& baseline) {
  const RoundSummary round = summary_of(report, "");
  GateResult result;
  add_absolute_checks(report, limits, result.checks);
  add_regression_checks(round, limits, baseline, result);
  for (Check& check : result.checks) {
    if (!round.defect || check.status == Judgement::unknown) continue;
    check.status = Judgement::unknown;
    check.message = "not judged, because the round is not sound";
  }
  result.checks.insert(
      result.checks.begin(),
      round.defect
          ? Check{.name = "round", .message = "the round cannot be judged, because " + round.defect->reason}
          : Check{.name = "round",
                  .status = Judgement::pass,
                  .message = "it ran to its end, and its cards were read"});

  const auto any = [&](Judgement status) {
    return std::any_of(result.checks.begin(), result.checks.end(),
                       [&](const Check& check) { return check.status == status; });
  };
  result.status = any(Judgement::unknown) ? Judgement::unknown : Judgement::pass;
  if (any(Judgement::fail)) result.status = Judgement::fail;
  return result;
}

}  // namespace wattlap
