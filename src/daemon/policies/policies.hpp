#pragma once

#include <set>

#include "daemon/policies/policy_actions.hpp"
#include "daemon/selector.hpp"
#include "daemon/targets/target_keeper.hpp"
#include "health/policy.hpp"

namespace wattlap {

/// The policies, their episodes, and what they have done. For the main thread.
class Policies {
 public:
  struct OnCard {
    Episode episode;
    std::int64_t times_fired = 0;
  };

  struct Entry {
    Policy policy;
    const Condition* condition = nullptr;
    std::map<int, OnCard> cards;
  };

  Policies(const DaemonCards& cards, const SourceOptions& source, std::shared_ptr<const StateFolder> folder,
           TargetKeeper& targets, const Mailbox& mailbox)
      : cards_(cards),
        folder_(std::move(folder)),
        targets_(targets),
        mailbox_(mailbox),
        actions_(source, mailbox) {}
  ~Policies();

  Result<void> load();

  /// These answer once the disk has the change.
  Result<void> add(Policy policy, const Answer& answer);
  Result<void> remove(const std::string& name, const Answer& answer);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  bool needs(Condition::Needs what) const;

  void see(const Observation& observation);

  /// Once a second: tries again any cap that could not be changed.
  void tick();

  /// Events are numbered from 1, and only the latest are kept. Null if there is none after `number`.
  const nlohmann::json* event_after(std::int64_t number) const;

 private:
  /// What is still to be done to one card's cap.
  struct CapWork {
    bool due = true;
    bool under_way = false;
    std::set<std::string> to_tell;  ///< The policies that are waiting to hear how it went.
    std::string last_failure;
  };

  Entry entry_for(Policy policy, const std::vector<std::string>& firing_on) const;
  const Card& card(int gpu) const;
  nlohmann::json event_of(const std::string& policy, int gpu, const char* kind,
                          const std::string& message) const;
  const nlohmann::json& announce(nlohmann::json event, bool is_warning);
  void announce_action(const std::string& policy, int gpu, bool succeeded, const std::string& message);
  void on_turn(Entry& entry, int gpu, bool fired);
  void change_cap(const std::string& policy, int gpu);
  void work_on_cap(int gpu);
  void save(Answer answer);

  const DaemonCards& cards_;
  std::shared_ptr<const StateFolder> folder_;
  TargetKeeper& targets_;
  Mailbox mailbox_;
  std::map<std::string, Entry> entries_;
  std::map<int, CapWork> cap_work_;
  std::deque<nlohmann::json> events_;
  std::int64_t last_event_ = 0;
  PolicyActions actions_;
  Worker writer_;
};

}  // namespace wattlap
