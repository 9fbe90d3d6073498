#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "base/unix_socket.hpp"
#include "device/source.hpp"
#include "guardian/request.hpp"
#include "guardian/state_folder.hpp"

namespace wattlap {

constexpr int kGuardianProtocol = 1;
constexpr std::string_view kGuardianGreeting = "wattlap-guardian";
/// It was told to stop, and has put the cards back.
constexpr std::string_view kGuardianFarewell = "leaving";

struct GuardianOptions {
  SourceOptions source;
  std::string state_dir = kDefaultLockFolder;
  bool sudo = false;
};

/// A running wattlap-guardian, from its owner's side. When this goes, that restores the cards.
///
/// A call fails as connection_reset if the guardian has died, and as operation_canceled if it was told to
/// stop.
class GuardianLink {
 public:
  struct Taken {
    std::vector<FoundCard> cards;
    std::string folder;
    bool took_paths = true;
  };

  struct Restored {
    bool done = false;
    std::string message;
  };

  /// Only if `may_prompt` can sudo ask for a password.
  static Result<std::unique_ptr<GuardianLink>> start(const GuardianOptions& options, bool may_prompt);

  GuardianLink(GuardianOptions options, Descriptor socket, pid_t child)
      : options_(std::move(options)), socket_(std::move(socket)), child_(child) {}
  GuardianLink(const GuardianLink&) = delete;
  GuardianLink& operator=(const GuardianLink&) = delete;
  ~GuardianLink();

  Result<Taken> take(const std::vector<CardRef>& cards, Topics topics);
  Result<std::map<int, Settings>> apply(const Requests& requests);
  Result<void> let_go();

  /// For `wattlap restore`: an outcome for each journal.
  Result<std::vector<Restored>> restore_what_was_left();

  /// Between calls, readable only if the guardian has gone. why_gone() then says how.
  int fd() const { return socket_.fd(); }
  Error why_gone();

 private:
  Result<void> await_greeting(bool may_prompt);
  Result<std::string> next_line(Instant deadline);
  nlohmann::json opening(const char* verb) const;
  Result<nlohmann::json> call(const nlohmann::json& message);

  GuardianOptions options_;
  LineSocket socket_;
  pid_t child_;
  std::size_t card_count_ = 0;
  bool out_of_step_ = false;
};

}  // namespace wattlap
