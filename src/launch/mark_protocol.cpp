#include "launch/mark_protocol.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/numbers.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"

namespace wattlap {
namespace {

using nlohmann::json;

/// The round answers at once, even when its source hangs. This is for a round that is itself stopped.
constexpr Duration kTimeToAnswer = std::chrono::seconds(5);
constexpr double kMostWork = 1e18;
constexpr std::size_t kMostLatenciesInMark = 100;
constexpr double kLongestTakenSec = 0.02;

}  // namespace

std::optional<LocalRank> local_rank_in(const Environment& environment) {
  constexpr std::array kVariables{
      "LOCAL_RANK",      "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
      "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",          "SLURM_LOCALID"};
  for (const char* name : kVariables) {
    const auto number = parse_integer<int>(variable(name, environment).value_or(""));
    // Some frameworks set LOCAL_RANK to -1 for "not distributed".
    if (number >= 0) return LocalRank{name, *number};
  }
  return std::nullopt;
}

Result<void> check_mark(const Mark& mark) {
  if (mark.window_name && count_characters(*mark.window_name) > kLongestName) {
    return fail("a window's name may have {} characters at most", kLongestName);
  }
  for (const auto& [kind, amount] : mark.work) {
    if (kind.empty() || count_characters(kind) > kLongestName) {
      return fail("a kind of work needs a name of 1 to {} characters", kLongestName);
    }
    if (!(amount >= 0 && amount <= kMostWork))
      return fail("the count of {} must be from 0 to {:g}", kind, kMostWork);
  }
  if (mark.latency_ms.size() > kMostLatenciesInMark)
    return fail("a mark may have {} latencies at most", kMostLatenciesInMark);
  for (const auto& [name, ms] : mark.latency_ms) {
    if (name.empty() || count_characters(name) > kLongestName || !(ms >= 0 && ms <= kMostWork))
      return fail("a latency needs a name of 1 to {} characters, and 0 or more milliseconds", kLongestName);
  }
  return {};
}

std::string encode_mark(const Mark& mark) {
  json message{{"phase", name_of(mark.phase)}, {"wait", mark.wait}, {"work", mark.work}};
  if (!mark.latency_ms.empty()) message["latency_ms"] = mark.latency_ms;
  if (mark.took_sec > 0) message["took_sec"] = mark.took_sec;
  if (mark.window_name) message["name"] = without_secrets(*mark.window_name);
  if (mark.rank) message["rank"] = {{"variable", mark.rank->variable}, {"number", mark.rank->number}};
  return json_line(message);
}

Result<Mark> decode_mark(std::string_view line) {
  Mark mark;
  try {
    const json message = json::parse(line);
    const auto phase = parse_phase(message.at("phase").get<std::string>());
    if (!phase) return failure_of(phase);
    mark.phase = *phase;
    mark.wait = message.value("wait", true);
    mark.took_sec = std::clamp(message.value("took_sec", 0.0), 0.0, kLongestTakenSec);
    for (const auto& [kind, amount] : message.value("work", std::map<std::string, double>())) {
      // A negative count must not vanish in a sum.
      double& sum = mark.work[normalized(kind)];
      sum = std::min(sum, amount) < 0 ? -1 : sum + amount;
    }
    for (const auto& [name, ms] : message.value("latency_ms", std::map<std::string, double>()))
      mark.latency_ms[normalized(name)] = ms;
    if (message.contains("name"))
      mark.window_name = normalized(without_secrets(message.at("name").get<std::string>()));
    if (message.contains("rank")) {
      mark.rank = {message.at("rank").at("variable").get<std::string>(),
                   message.at("rank").at("number").get<int>()};
    }
  } catch (const json::exception& error) {
    return fail("not a mark: {}", first_characters(valid_utf8(error.what()), kLongestName));
  }
  return check_mark(mark).map([&] { return mark; });
}

std::optional<Mark> salvage_mark(std::string_view line) {
  json message;
  if (!parse_json(line, message) || !message.is_object()) return std::nullopt;
  message.erase("work");
  message.erase("latency_ms");
  message.erase("name");
  const auto mark = decode_mark(json_line(message));
  return mark ? std::optional(*mark) : std::nullopt;
}

Result<void> send_mark(const std::string& socket_path, const Mark& mark) {
  auto connection = connect_to(socket_path, kTimeToAnswer);
  if (!connection && !identity_of(socket_path)) {
    auto spare = connect_to(spare_address(socket_path), kTimeToAnswer);
    // Anyone can take an abstract name.
    if (spare && peer_user(*spare) == geteuid()) connection = std::move(spare);
  }
  if (!connection) return failure_of(connection);
  LineSocket socket(std::move(*connection));
  if (!socket.send_line(encode_mark(mark))) return fail("the connection was closed");
  // Even a mark that does not wait for the counters takes its answer, so that the next cannot overtake it.
  for (Duration timeout = kTimeToAnswer;;) {
    const auto reply = socket.await_line(Clock::now() + timeout);
    if (!reply) return failure_of(reply);
    if (*reply == "ok") return {};
    const auto seconds = reply->starts_with("wait ") ? parse_number(reply->substr(5)) : std::nullopt;
    if (!seconds) return fail("it answered: {}", *reply);
    timeout = from_seconds(*seconds) + kTimeToAnswer;
  }
}

}  // namespace wattlap
