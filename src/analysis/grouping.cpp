#include "analysis/grouping.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "analysis/operating_point.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

using GroupKey = std::tuple<std::optional<std::string>, Figure, Figure, Params>;

GroupKey key_of(const RoundSummary& round, const GroupBy& by) {
  switch (by.key) {
    case GroupBy::Key::settings:
      if (round.label || round.power_cap_w || !round.params.empty())
        return {round.label, round.power_cap_w, round.sclk_max_mhz, round.params};
      break;
    case GroupBy::Key::label:
      return {round.label, Figure(), Figure(), Params()};
    case GroupBy::Key::cap:
      return {std::nullopt, round.power_cap_w, Figure(), Params()};
    case GroupBy::Key::sclk:
      return {std::nullopt, Figure(), round.sclk_max_mhz, Params()};
    case GroupBy::Key::tag:
      if (const auto tag = round.tags.find(by.tag); tag != round.tags.end())
        return {tag->second, Figure(), Figure(), Params()};
      break;
  }
  return {};
}

std::string in_unit(Figure value, std::string_view unit, std::string_view otherwise) {
  return value ? fmt::format("{:g} {}", *value, unit) : std::string(otherwise);
}

std::string name_for(const GroupKey& key, const RoundSummary& first) {
  const auto& [text, cap, clock, params] = key;
  if (text) return *text;
  if (!cap && !params.empty()) return wording::assignments(params);
  return cap ? in_unit(cap, "W", "") : in_unit(clock, "MHz", first.path);
}

/// A label counts too, if it only repeats the round's cap or clock limit.
bool names_a_setting(const GroupKey& key, const RoundSummary& first) {
  auto [text, cap, clock, params] = key;
  if (!text) return cap || clock || !params.empty();
  std::erase(*text, ' ');
  return text == fmt::format("{:g}W", first.power_cap_w.value_or(0)) ||
         text == fmt::format("{:g}MHz", first.sclk_max_mhz.value_or(0));
}

template <typename T>
T shared_by(const std::vector<const RoundSummary*>& rounds, T RoundSummary::*field) {
  const auto& first = rounds.front()->*field;
  const bool all = std::all_of(rounds.begin(), rounds.end(),
                               [&](const RoundSummary* round) { return round->*field == first; });
  return all ? first : T();
}

/// Where groups share a name and `detail` tells them apart, adds it.
void tell_apart(std::vector<Repeats>& groups, const std::function<std::string(const Repeats&)>& detail) {
  std::map<std::string, std::set<std::string>> details_by_name;
  for (const Repeats& group : groups) details_by_name[group.name].insert(detail(group));
  for (Repeats& group : groups) {
    if (details_by_name[group.name].size() > 1) group.name += ", " + detail(group);
  }
}

}  // namespace

Result<GroupBy> GroupBy::parse(std::string_view text) {
  if (text == "label") return GroupBy{Key::label};
  if (text == "cap") return GroupBy{Key::cap};
  if (text == "sclk") return GroupBy{Key::sclk};
  if (text.starts_with("tag:") && text.size() > 4) return GroupBy{Key::tag, normalized(text.substr(4))};
  return fail("'{}' is not one of label, cap, sclk and tag:KEY", text);
}

std::vector<Repeats> group_repeats(const std::vector<const RoundSummary*>& rounds, const GroupBy& by) {
  std::vector<Repeats> groups;
  std::map<GroupKey, std::size_t> index_by_key;
  for (const RoundSummary* round : rounds) {
    const GroupKey key = key_of(*round, by);
    const std::size_t index =
        key == GroupKey{} ? groups.size() : index_by_key.try_emplace(key, groups.size()).first->second;
    if (index == groups.size())
      groups.push_back({.name = name_for(key, *round), .named_after_setting = names_a_setting(key, *round)});
    groups[index].rounds.push_back(round);
  }
  for (Repeats& group : groups) {
    group.label = shared_by(group.rounds, &RoundSummary::label);
    group.power_cap_w = shared_by(group.rounds, &RoundSummary::power_cap_w);
    group.sclk_max_mhz = shared_by(group.rounds, &RoundSummary::sclk_max_mhz);
    group.params = shared_by(group.rounds, &RoundSummary::params);
  }
  tell_apart(groups, [](const Repeats& group) { return in_unit(group.power_cap_w, "W", "cap unread"); });
  tell_apart(groups,
             [](const Repeats& group) { return in_unit(group.sclk_max_mhz, "MHz", "clock limit unread"); });
  tell_apart(groups, [](const Repeats& group) {
    return group.params.empty() ? "no params" : wording::assignments(group.params);
  });
  tell_apart(groups, [](const Repeats& group) { return group.rounds.front()->path; });
  return groups;
}

}  // namespace wattlap
