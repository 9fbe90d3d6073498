// The process that runs a sweep's hooks, and is the ancestor of all that they start.
//
// Its input is a socket. Each line there is a command, which it runs and answers with a line. When the socket
// closes, however that comes about, it runs the cleanup, ends its descendants, and gives a last answer.
#pragma once

#include <string_view>

namespace wattlap {

constexpr const char* kKeeperArgument = "--be-hook-keeper";
/// The variable that holds the sweep's folder and the cleanup command.
constexpr const char* kKeeperOrders = "WATTLAP_KEEPER_ORDERS";

// Any other answer says how the command failed.
constexpr std::string_view kHookSucceeded = "succeeded";
constexpr std::string_view kHookNotRun = "cannot be run";
constexpr std::string_view kLastAnswer = "cleanup ";

int run_hook_keeper();

}  // namespace wattlap
