#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "base/result.hpp"

// On the daemon's socket a client sends one line of JSON: {"protocol": 1, "do": VERB, ...}. The daemon
// answers with lines: any {"wait": SECONDS}, and then {"error": TEXT, "cause": N} or {"done": RESULT}. A
// stream has a "done" for each item. Only wattlap itself speaks it.
namespace wattlap {

constexpr int kDaemonProtocol = 1;

/// Ends a request. It may be called later, on the daemon's main thread, and after the client has gone.
using Answer = std::function<void(const Result<nlohmann::json>&)>;

/// For a change that holds even if the disk refuses it: the client is told what is at risk.
std::function<void(const Result<void>& saved)> answer_once_saved(
    Answer answer, nlohmann::json reply = nlohmann::json::object());

std::string reply_line(const Result<nlohmann::json>& reply);

/// A job's id or a group's name: any text of 1 to 200 characters that can be printed on one line.
Result<void> check_name(std::string_view name, std::string_view what);

}  // namespace wattlap
