#include "daemon/groups.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "daemon/protocol.hpp"
#include "daemon/selector.hpp"
#include "daemon/state_file.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

constexpr const char* kGroupsFile = "groups.json";
constexpr const char* kEveryCard = "all";
constexpr std::size_t kMostGroups = 1000;

/// With every partition, so that a group means whole cards.
std::vector<std::string> lasting_names(const std::vector<Card>& cards) {
  std::vector<std::string> names;
  for (const Card& card : cards) {
    for (const Partition& partition : card.partitions) {
      const std::string name = lasting_name({.partitions = {partition}});
      if (std::count(names.begin(), names.end(), name) == 0) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

Result<Groups> Groups::load(const StateFolder& folder) {
  Groups groups(folder);
  return load_state(
             folder, kGroupsFile,
             [&](const nlohmann::json& document) { groups.members_ = document.at("groups").get<Members>(); })
      .map([&] { return groups; });
}

Result<void> Groups::replace_with(Members members) {
  return save_state(*folder_, kGroupsFile, {{"groups", members}}).map([&] { members_ = std::move(members); });
}

Result<void> Groups::create(const std::string& name, const Scope& scope) {
  if (auto valid = check_name(name, "a group's name"); !valid) return valid;
  if (name == kEveryCard || members_.contains(name))
    return fail("there is a group called '{}' already", name);
  if (members_.size() >= kMostGroups) return fail("the limit is {} groups", kMostGroups);
  Members members = members_;
  members[name] = lasting_names(scope.cards);
  return replace_with(std::move(members));
}

Result<void> Groups::remove(const std::string& name) {
  if (name == kEveryCard) return fail("the group 'all' is built in");
  if (const auto known = cards_of(name); !known) return failure_of(known);
  Members members = members_;
  members.erase(name);
  return replace_with(std::move(members));
}

Result<std::string> Groups::cards_of(const std::string& name) const {
  if (name == kEveryCard) return name;
  if (!members_.contains(name)) return fail("there is no group called '{}'; see 'wattlap group list'", name);
  return join(members_.at(name), ",");
}

nlohmann::json Groups::list(const std::vector<Card>& cards) const {
  nlohmann::json groups = nlohmann::json::array();
  const auto add = [&](const std::string& name, const std::vector<std::string>& members) {
    std::vector<int> present;
    for (const Card& card : cards) {
      if (std::count(members.begin(), members.end(), lasting_name(card)) > 0)
        present.push_back(card.number());
    }
    groups.push_back({{"name", name}, {"gpus", present}, {"addresses", members}});
  };
  add(kEveryCard, lasting_names(cards));
  for (const auto& [name, members] : members_) add(name, members);
  return groups;
}

}  // namespace wattlap
