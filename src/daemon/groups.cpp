#include "daemon/groups.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "daemon/selector.hpp"
#include "daemon/server/protocol.hpp"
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

tl::unexpected<Error> no_such_group(const std::string& name) {
  return fail("there is no group called '{}'; see 'wattlap group list'", name);
}

}  // namespace

Result<void> Groups::load() {
  const auto decode = [&](const nlohmann::json& document) {
    members_ = document.at("groups").get<Members>();
  };
  return load_state(*folder_, kGroupsFile, decode).map([&] { saved_ = std::make_shared<Members>(members_); });
}

void Groups::change(std::function<Result<void>(Members&)> edit, const Answer& answer) {
  const auto save = [folder = folder_, saved = saved_, edit = std::move(edit)] {
    Members members = *saved;
    return edit(members)
        .and_then([&] {
          return save_state(*folder, kGroupsFile, {{"groups", members}});
        })
        .map([&] { return Members(*saved = members); });
  };
  mailbox_.run_on(writer_, save, [this, answer](const Result<Members>& members) {
    if (members) members_ = *members;
    answer(members.map([](const Members& /*all*/) { return nlohmann::json::object(); }));
  });
}

void Groups::create(const std::string& name, const Scope& scope, const Answer& answer) {
  const auto add = [name, cards = lasting_names(scope.cards)](Members& members) -> Result<void> {
    if (auto valid = check_name(name, "a group's name"); !valid) return valid;
    if (name == kEveryCard || members.contains(name))
      return fail("there is a group called '{}' already", name);
    if (members.size() >= kMostGroups) return fail("the limit is {} groups", kMostGroups);
    members[name] = cards;
    return {};
  };
  change(add, answer);
}

void Groups::remove(const std::string& name, const Answer& answer) {
  const auto drop = [name](Members& members) -> Result<void> {
    if (name == kEveryCard) return fail("the group 'all' is built in");
    return members.erase(name) > 0 ? Result<void>() : no_such_group(name);
  };
  change(drop, answer);
}

Result<std::string> Groups::cards_of(const std::string& name) const {
  if (name == kEveryCard) return name;
  if (!members_.contains(name)) return no_such_group(name);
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
