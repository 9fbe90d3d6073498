#include "analysis/comparability.hpp"

#include "base/text.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostExamples = 4;
constexpr double kWorkTolerance = 0.01;

/// Each value that an aspect takes, with the first group that has it. Rounds that do not tell are passed
/// over.
std::optional<std::string> difference_in(const Aspect& aspect, const std::vector<const Repeats*>& groups) {
  std::set<std::string> seen;
  std::vector<std::string> examples;
  for (const Repeats* group : groups) {
    for (const RoundSummary* round : group->rounds) {
      const auto value = aspect.of(*round);
      if (!value || !seen.insert(*value).second || examples.size() == kMostExamples) continue;
      examples.push_back(fmt::format("{} ({})", *value, group->name));
    }
  }
  if (seen.size() <= 1) return std::nullopt;
  return fmt::format("the rounds differ in {}: {}", aspect.what, join(examples, ", "));
}

void warn_if_work_differs(const std::vector<const Repeats*>& groups, std::vector<Warning>& warnings) {
  struct Extreme {
    double amount = 0;
    const Repeats* group = nullptr;
  };
  std::map<std::string, std::pair<Extreme, Extreme>> ranges;
  for (const Repeats* group : groups) {
    for (const RoundSummary* round : group->rounds) {
      // Where the load is what varies, so may the amount of work.
      if (round->params != groups.front()->params) return;
      for (const auto& [name, amount] : round->work()) {
        auto& [least, most] =
            ranges.try_emplace(name, Extreme{amount, group}, Extreme{amount, group}).first->second;
        if (amount < least.amount) least = {amount, group};
        if (amount > most.amount) most = {amount, group};
      }
    }
  }
  for (const auto& [name, range] : ranges) {
    const auto& [least, most] = range;
    if (most.amount <= least.amount * (1 + kWorkTolerance)) continue;
    warnings.push_back(
        {Warn::different_work,
         {},
         fmt::format("the rounds differ in amount of work: {} goes from {} ({}) to {} ({}), so compare "
                     "figures for each unit, not totals",
                     name, least.amount, least.group->name, most.amount, most.group->name)});
  }
}

std::optional<std::string> kinds_of_work(const RoundSummary& round) {
  std::vector<std::string> kinds;
  for (const auto& [kind, amount] : round.work()) kinds.push_back(kind);
  return kinds.empty() ? "none" : join(kinds, " and ");
}

void repeat_caveat(Warn code, const std::vector<const Repeats*>& groups, std::vector<Warning>& warnings) {
  std::string first;
  std::size_t rounds = 0;
  for (const Repeats* group : groups) {
    for (const RoundSummary* round : group->rounds) {
      const Warning* caveat = round->caveat(code);
      if (caveat == nullptr || rounds++ > 0) continue;
      first = fmt::format("in {}, {}", round->path.empty() ? group->name : round->path, caveat->message);
    }
  }
  if (rounds > 1) first += fmt::format(" (and likewise in {})", counted(rounds - 1, "other round"));
  if (rounds > 0) warnings.push_back({code, {}, first});
}

}  // namespace

const std::vector<Aspect>& aspects() {
  using Text = std::optional<std::string>;
  static const std::vector<Aspect> all{
      {"model", "card model", Warn::different_cards,
       [](const RoundSummary& round) {
         return round.models.empty() ? Text() : join({round.models.begin(), round.models.end()}, " and ");
       }},
      {"cards", "card count", Warn::different_card_count,
       [](const RoundSummary& round) {
         return round.card_count ? counted(*round.card_count, "card") : Text();
       }},
      {"source", "source", Warn::different_source, [](const RoundSummary& round) { return round.source; }},
      {"work", "the work that they count", Warn::different_work, kinds_of_work},
      {"params", "params", std::nullopt,
       [](const RoundSummary& round) {
         return Text(round.params.empty() ? "none" : wording::assignments(round.params));
       }},
      {"cap", "power cap", std::nullopt,
       [](const RoundSummary& round) {
         return round.power_cap_w ? wording::watts(round.power_cap_w) : Text();
       }},
      {"clock", "clock limit", std::nullopt, [](const RoundSummary& round) {
         return round.sclk_max_mhz ? wording::megahertz(round.sclk_max_mhz) : Text();
       }}};
  return all;
}

std::map<std::string, std::string> differences_between(const std::vector<const Repeats*>& groups) {
  std::map<std::string, std::string> differences;
  for (const Aspect& aspect : aspects()) {
    if (const auto difference = difference_in(aspect, groups)) differences[aspect.name] = *difference;
  }
  return differences;
}

void warn_of_unlike_rounds(const std::vector<const Repeats*>& groups, std::vector<Warning>& warnings) {
  for (const Aspect& aspect : aspects()) {
    if (const auto difference = aspect.warning ? difference_in(aspect, groups) : std::nullopt)
      warnings.push_back({*aspect.warning, {}, *difference});
  }
  warn_if_work_differs(groups, warnings);
  for (const Warn code : kCaveatCodes) repeat_caveat(code, groups, warnings);
  for (const Repeats* group : groups) {
    const auto sick = std::find_if(group->rounds.begin(), group->rounds.end(),
                                   [](const RoundSummary* round) { return round->health_warning; });
    if (sick != group->rounds.end())
      warnings.push_back(
          {Warn::health_warning,
           {},
           fmt::format("{} ran with a health warning: {}", (*sick)->path, *(*sick)->health_warning)});
  }
}

std::optional<std::string> mixed_settings(const std::vector<const RoundSummary*>& rounds) {
  for (const RoundSummary* round : rounds) {
    if (round->params != rounds.front()->params)
      return fmt::format("different params ('{}' and '{}')", wording::assignments(rounds.front()->params),
                         wording::assignments(round->params));
  }
  std::set<double> caps;
  std::set<double> limits;
  for (const RoundSummary* round : rounds) {
    if (round->power_cap_w) caps.insert(*round->power_cap_w);
    if (round->sclk_max_mhz) limits.insert(*round->sclk_max_mhz);
  }
  if (caps.size() > 1)
    return fmt::format("different caps ({} to {})", wording::watts(*caps.begin()),
                       wording::watts(*caps.rbegin()));
  if (limits.size() <= 1) return std::nullopt;
  return fmt::format("different clock limits ({} to {})", wording::megahertz(*limits.begin()),
                     wording::megahertz(*limits.rbegin()));
}

Warning left_out_warning(const RoundSummary& round) {
  return {
      round.defect->code, {}, fmt::format("{} is left out, because {}", round.path, round.defect->reason)};
}

}  // namespace wattlap
