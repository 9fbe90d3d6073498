// The commands that start and stop a server around a sweep's rounds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unix_socket.hpp"
#include "launch/signals.hpp"

namespace wattlap {

/// Each is a command's words, or empty.
struct Hooks {
  std::vector<std::string> setup;
  std::vector<std::string> prepare;
  std::vector<std::string> cleanup;
  std::vector<std::string> setup_variables;  ///< "NAME=value", for the setup and the cleanup.
};

/// Splits a hook into words. Fails if it was written for a shell.
Result<std::vector<std::string>> parse_hook(const std::string& text);

/// Runs hooks through a keeper, a process of its own, which cleans up even if wattlap is killed.
class HookRunner {
 public:
  /// Only one keeper at a time works for a `folder`, so that a killed sweep's cleanup cannot hit the next
  /// one's server.
  HookRunner(std::string folder, const SignalInbox& signals)
      : folder_(std::move(folder)), signals_(signals) {}
  HookRunner(const HookRunner&) = delete;
  HookRunner& operator=(const HookRunner&) = delete;
  ~HookRunner();

  /// Whether what is set up now serves a round with these hooks.
  bool serves(const Hooks& hooks) const;

  /// Runs the setup, unless that has been done, and then the prepare command.
  Result<void> make_ready(const Hooks& hooks, const std::vector<std::string>& round_variables);

  /// Runs the cleanup, and ends whatever the hooks left running.
  Result<void> clean_up();

 private:
  Result<void> start_keeper(const Hooks& hooks);
  Result<void> run(const char* option, const std::vector<std::string>& words,
                   const std::vector<std::string>& variables);
  Result<std::string> end_keeper();

  std::string folder_;
  const SignalInbox& signals_;
  std::optional<Hooks> current_;
  Result<void> set_up_;  ///< A setup that failed is not tried again for each of its rounds.
  std::optional<LineSocket> keeper_;
};

}  // namespace wattlap
