#include "daemon/policies/policies.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "daemon/policies/policy_json.hpp"
#include "daemon/state_file.hpp"

namespace wattlap {
namespace {

constexpr const char* kPoliciesFile = "policies.json";
constexpr std::size_t kMostPolicies = 100;
constexpr std::size_t kMostEventsKept = 1000;

}  // namespace

Policies::~Policies() {
  writer_.drain(Clock::now() + std::chrono::seconds(5));
}

/// A card that has left the node is passed over, and the policy goes on holding for the rest.
Policies::Entry Policies::entry_for(Policy policy, const std::vector<std::string>& firing_on) const {
  Entry entry{std::move(policy)};
  entry.condition = find_condition(entry.policy.condition).value();
  const std::string list = entry.policy.gpus.value_or("");
  const std::vector<std::string_view> chosen = split(list, ',');
  for (const Card& each : cards_.watched) {
    const std::string key = lasting_name(each);
    if (entry.policy.gpus && std::count(chosen.begin(), chosen.end(), key) == 0) continue;
    entry.cards[each.number()].episode = Episode(std::count(firing_on.begin(), firing_on.end(), key) > 0);
  }
  return entry;
}

Result<void> Policies::load() {
  const auto decode = [&](const nlohmann::json& document) {
    std::map<std::string, Entry> entries;
    for (const nlohmann::json& each : document.at("policies")) {
      const auto policy = each.get<Policy>();
      if (const auto sound = check_policy(policy); !sound) throw std::invalid_argument(sound.error().message);
      entries[policy.name] = entry_for(policy, each.at("firing_on").get<std::vector<std::string>>());
    }
    entries_ = std::move(entries);
  };
  // A policy's command must be kept as it was typed, with any secret in it.
  folder_->make_private(kPoliciesFile);
  return load_state(*folder_, kPoliciesFile, decode).map([&] {
    // A crash may have come between an episode's turn and its cap.
    for (const Card& each : cards_.watched) cap_work_[each.number()];
  });
}

void Policies::save(Answer answer) {
  nlohmann::json policies = nlohmann::json::array();
  for (const auto& [name, entry] : entries_) {
    nlohmann::json& firing_on = policies.emplace_back(entry.policy)["firing_on"] = nlohmann::json::array();
    for (const auto& [gpu, on_card] : entry.cards) {
      if (on_card.episode.firing()) firing_on.push_back(lasting_name(card(gpu)));
    }
  }
  mailbox_.run_on(
      writer_,
      [folder = folder_, state = nlohmann::json{{"policies", policies}}] {
        return save_state(*folder, kPoliciesFile, state, true);
      },
      answer_once_saved(std::move(answer)));
}

Result<void> Policies::add(Policy policy, const Answer& answer) {
  if (auto sound = check_name(policy.name, "a policy's name").and_then([&] { return check_policy(policy); });
      !sound)
    return sound;
  if (entries_.contains(policy.name)) return fail("there is a policy called '{}' already", policy.name);
  if (entries_.size() >= kMostPolicies) return fail("the limit is {} policies", kMostPolicies);
  const auto scope = Selector{policy.gpus.value_or("all")}.resolve(cards_);
  if (!scope) return failure_of(scope);
  std::vector<std::string> keys;
  for (const Card& each : scope->cards) keys.push_back(lasting_name(each));
  policy.gpus = scope->named ? std::optional(join(keys, ",")) : std::nullopt;
  const std::string name = policy.name;
  entries_[name] = entry_for(std::move(policy), {});
  save(answer);
  return {};
}

Result<void> Policies::remove(const std::string& name, const Answer& answer) {
  const auto removed = entries_.extract(name);
  if (!removed) return fail("there is no policy called '{}'; see 'wattlap policy list'", name);
  for (const auto& [gpu, on_card] : removed.mapped().cards) {
    if (on_card.episode.firing() && removed.mapped().policy.lower_cap_w) change_cap(name, gpu);
  }
  save(answer);
  return {};
}

bool Policies::needs(Condition::Needs what) const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [&](const auto& each) { return each.second.condition->needs == what; });
}

const Card& Policies::card(int gpu) const {
  return *std::find_if(cards_.watched.begin(), cards_.watched.end(),
                       [&](const Card& each) { return each.number() == gpu; });
}

nlohmann::json Policies::event_of(const std::string& policy, int gpu, const char* kind,
                                  const std::string& message) const {
  const double now = unix_time_sec();
  return {{"time_unix", round_to(now, 3)},
          {"policy", policy},
          {"event", kind},
          {"gpu", gpu},
          {"pci_bus_id", card(gpu).carrier().address},
          {"message", message}};
}

const nlohmann::json& Policies::announce(nlohmann::json event, bool is_warning) {
  const std::string line = fmt::format("policy {}, card {}: {}", event["policy"].get<std::string>(),
                                       event["gpu"].get<int>(), event["message"].get<std::string>());
  is_warning ? log::warning(line) : log::note(line);
  event["number"] = ++last_event_;
  if (events_.size() == kMostEventsKept) events_.pop_front();
  return events_.emplace_back(std::move(event));
}

void Policies::announce_action(const std::string& policy, int gpu, bool succeeded,
                               const std::string& message) {
  nlohmann::json event = event_of(policy, gpu, "action", message);
  event["succeeded"] = succeeded;
  announce(std::move(event), !succeeded);
}

const nlohmann::json* Policies::event_after(std::int64_t number) const {
  const std::int64_t newer = std::min<std::int64_t>(last_event_ - number, std::ssize(events_));
  return newer > 0 ? &*(events_.end() - newer) : nullptr;
}

void Policies::see(const Observation& observation) {
  bool turned = false;
  for (auto& [name, entry] : entries_) {
    for (auto& [gpu, on_card] : entry.cards) {
      const auto turn =
          on_card.episode.see(entry.policy, *entry.condition, *observation.find(gpu), observation.at);
      if (turn != Episode::Turn::none) on_turn(entry, gpu, turn == Episode::Turn::fired);
      turned = turned || turn != Episode::Turn::none;
    }
  }
  if (turned) save(nullptr);
}

void Policies::on_turn(Entry& entry, int gpu, bool fired) {
  const Policy& policy = entry.policy;
  const double value = round_to(entry.cards.at(gpu).episode.value(), 4);
  std::string seen = fmt::format("{:g}{}, {} {:g}", value, entry.condition->unit,
                                 fired ? "above" : "no longer above", policy.above);
  if (policy.condition == "lost") seen = fired ? "it does not answer" : "it answers again";
  nlohmann::json event =
      event_of(policy.name, gpu, fired ? "fired" : "cleared", (fired ? "fired: " : "cleared: ") + seen);
  event.update({{"condition", policy.condition}, {"value", value}, {"above", policy.above}});
  const std::string line = json_line(announce(std::move(event), fired)) + '\n';
  if (policy.lower_cap_w) change_cap(policy.name, gpu);
  if (!fired) return;

  ++entry.cards.at(gpu).times_fired;
  const auto telling = [this, name = policy.name, gpu](const std::string& what) {
    return [this, name, gpu, what](bool succeeded, const std::string& how) {
      announce_action(name, gpu, succeeded, what + ' ' + how);
    };
  };
  const Duration timeout = from_seconds(policy.timeout_sec);
  if (!policy.command.empty()) actions_.run(policy.command, line, timeout, telling(policy.command.front()));
  if (policy.diag_level)
    actions_.diagnose(gpu, *policy.diag_level, timeout,
                      telling(fmt::format("the diagnostic of level {}", *policy.diag_level)));
}

void Policies::change_cap(const std::string& policy, int gpu) {
  CapWork& work = cap_work_[gpu];
  work.due = true;
  work.last_failure.clear();
  work.to_tell.insert(policy);
  work_on_cap(gpu);
}

/// Hands the targets all that is wanted of the card now, so that a turn that is repeated or late does no
/// harm.
void Policies::work_on_cap(int gpu) {
  CapWork& work = cap_work_[gpu];
  const auto ref = CardRef::of(card(gpu));
  if (!work.due || work.under_way || !ref) return;
  std::map<std::string, double> caps;
  for (const auto& [name, entry] : entries_) {
    if (entry.policy.lower_cap_w && entry.cards.contains(gpu) && entry.cards.at(gpu).episode.firing())
      caps[name] = *entry.policy.lower_cap_w;
  }
  const auto then = [this, gpu, caps, told = work.to_tell](const Result<void>& outcome) {
    CapWork& done = cap_work_[gpu];
    done.under_way = false;
    const bool is_news =
        outcome || std::exchange(done.last_failure, outcome.error().message) != outcome.error().message;
    for (const std::string& name : is_news ? told : std::set<std::string>()) {
      const std::string success = caps.contains(name)
                                      ? fmt::format("the cap is held at {:g} W or less", caps.at(name))
                                      : "the cap is let go";
      announce_action(name, gpu, outcome.has_value(),
                      outcome ? success
                              : "the cap could not be changed, and is tried again: " +
                                    std::string(split(outcome.error().message, ';').front()));
    }
    if (outcome) return work_on_cap(gpu);
    done.due = true;
    done.to_tell.insert(told.begin(), told.end());
  };
  work.under_way =
      targets_.run([ref = *ref, caps](Targets& targets) { return targets.hold_down(ref, caps); }, then)
          .has_value();
  work.due = !work.under_way;
  // Each turn is told once, however often a tick asks for the same cap meanwhile.
  if (work.under_way) work.to_tell.clear();
}

void Policies::tick() {
  // `target clear` takes a policy's cap with it.
  for (const TargetRow& row : targets_.rows()) {
    for (const auto& [name, entry] : entries_) {
      const auto on_card = entry.cards.find(row.gpu);
      if (entry.policy.lower_cap_w && !row.target.power_cap_w && on_card != entry.cards.end() &&
          on_card->second.episode.firing())
        cap_work_[row.gpu].due = true;
    }
  }
  for (const auto& entry : cap_work_) work_on_cap(entry.first);
}

}  // namespace wattlap
