#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "guardian/link.hpp"

namespace wattlap {

/// Keeps a guardian over some cards. If that one is killed, another takes over its journals at once,
/// so that the cards are never without one for long.
class GuardianSupervisor {
 public:
  /// What has happened since the last apply().
  struct History {
    std::optional<std::string> lost;  ///< Why the settings are no longer held, if they are not.
    int guardians_replaced = 0;
    std::int64_t cards_steered = 0;
  };

  GuardianSupervisor(GuardianOptions options, std::vector<CardRef> cards, Topics topics);
  GuardianSupervisor(const GuardianSupervisor&) = delete;
  GuardianSupervisor& operator=(const GuardianSupervisor&) = delete;
  /// Lets go, if that has not been done.
  ~GuardianSupervisor();

  Result<GuardianLink::Taken> take();
  Result<std::map<int, Settings>> apply(const Requests& requests);

  /// Returns at once. A request that has not been written yet gives way to a newer one for its card.
  void steer(const Requests& requests);

  /// Puts the cards back.
  Result<void> let_go();

  History history() const;

 private:
  template <typename Job>
  auto on_own_thread(Job job);
  template <typename Call>
  auto with_guardian(Call call);
  void serve();
  void steer_now(const Requests& requests);
  Result<GuardianLink::Taken> connect(bool may_prompt);
  void note_departure(const Error& why);
  void note_loss(const std::string& why);

  GuardianOptions options_;
  std::vector<CardRef> cards_;
  Topics topics_;

  // Only for its own thread.
  std::unique_ptr<GuardianLink> link_;
  bool may_have_changed_ = false;
  bool settings_held_ = false;
  int deaths_ = 0;

  mutable std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  Requests to_steer_;
  History history_;
  bool closing_ = false;
  PollFlag wake_;
  std::thread thread_;
};

}  // namespace wattlap
