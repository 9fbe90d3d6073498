#pragma once

#include "cli/card_options.hpp"
#include "health/round_health.hpp"

// What `health`, `run` and `sweep` share.
namespace wattlap::cli {

Option expected_cards_option(std::optional<std::uint64_t>& expected, bool* inherited = nullptr);

/// Nothing if no daemon reads the cards that `cards` name.
std::optional<Result<HealthReport>> daemons_health(const std::optional<std::string>& socket,
                                                   const CardOptions& cards, std::optional<Duration> window,
                                                   std::size_t expected);

struct HealthFlags {
  bool wanted = false;
  std::optional<std::uint64_t> expected;
  bool expected_inherited = false;
  DaemonSocket socket = new_daemon_socket();

  std::vector<Option> options();
  std::unique_ptr<RoundHealth> part(const SignalInbox& signals) const;
};

}  // namespace wattlap::cli
