#include "daemon/client.hpp"

#include <unistd.h>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "daemon/server/protocol.hpp"
#include "device/backend.hpp"
#include "guardian/json.hpp"
#include "guardian/state_folder.hpp"

namespace wattlap {
namespace {

/// A running daemon answers at once. One that is starting may take a query timeout to find its cards.
constexpr Duration kTimeForDaemonToAnswer = std::chrono::seconds(20);
constexpr std::size_t kLongestReply = 256 * kMebibyte;

std::string system_socket() {
  return std::string(kDefaultLockFolder) + "/daemon.sock";
}

}  // namespace

std::string default_daemon_socket() {
  const auto own_folder = geteuid() == 0 ? std::nullopt : variable("XDG_RUNTIME_DIR");
  return own_folder ? *own_folder + "/wattlap/daemon.sock" : system_socket();
}

std::vector<std::string> daemon_sockets(const std::optional<std::string>& named) {
  if (named || default_daemon_socket() == system_socket()) return {named.value_or(system_socket())};
  return {default_daemon_socket(), system_socket()};
}

DaemonCall::DaemonCall(Descriptor socket, std::string path)
    : socket_(std::move(socket), kLongestReply),
      path_(std::move(path)),
      time_allowed_(kTimeForDaemonToAnswer) {}

Result<DaemonCall> DaemonCall::send(const std::optional<std::string>& socket, std::string_view verb,
                                    nlohmann::json request) {
  std::string path;
  Result<Descriptor> connection;
  for (const std::string& each : daemon_sockets(socket)) {
    connection = connect_to(path = each, kTimeForDaemonToAnswer);
    if (connection) break;
  }
  if (!connection)
    return fail(kNoAnswer, "no daemon answers at {}: {}; start 'wattlap daemon', or name its --socket", path,
                connection.error().message);
  request["protocol"] = kDaemonProtocol;
  request["do"] = verb;
  DaemonCall call(std::move(*connection), std::move(path));
  // If it was turned away, the reason is waiting to be read.
  call.socket_.send_line(json_line(request));
  return call;
}

Result<std::optional<nlohmann::json>> DaemonCall::poll() {
  for (;;) {
    const auto line = socket_.poll_line();
    if (!line)
      return fail(kNoAnswer, "the daemon at {} has stopped, or has dropped this client for being slow",
                  path_);
    if (!*line && Clock::now() >= deadline())
      return fail(kNoAnswer, "the daemon at {} does not answer", path_);
    if (!*line) return std::optional<nlohmann::json>();
    heard_ = Clock::now();
    auto reply = nlohmann::json::parse(**line, nullptr, false);
    if (reply.contains("done")) return std::optional<nlohmann::json>(std::in_place, std::move(reply["done"]));
    if (reply.contains("error"))
      return fail(static_cast<std::errc>(reply.value("cause", 0)), "{}", reply["error"].get<std::string>());
    if (!reply.contains("wait")) return fail(kNoAnswer, "what listens at {} is not a wattlap daemon", path_);
    allow_for(from_seconds(reply["wait"].get<double>()));
  }
}

Result<nlohmann::json> DaemonCall::receive() {
  for (;; wait_readable(fd(), deadline())) {
    auto reply = poll();
    if (!reply) return failure_of(reply);
    // NOLINTNEXTLINE(modernize-return-braced-init-list): the constructor is explicit
    if (*reply) return Result<nlohmann::json>(tl::in_place, std::move(**reply));
  }
}

Result<nlohmann::json> ask_daemon(const std::optional<std::string>& socket, std::string_view verb,
                                  nlohmann::json request) {
  return DaemonCall::send(socket, verb, std::move(request)).and_then([](DaemonCall call) {
    return call.receive();
  });
}

Result<nlohmann::json> find_daemon(const std::optional<std::string>& socket, const SourceOptions& source) {
  auto daemon = ask_daemon(socket, "hello", nlohmann::json::object());
  if (!daemon) return daemon;
  const auto name = daemon->at("source").get<std::string>();
  if (source.source != "auto" && source.source != name)
    return fail("the daemon does not read through {}", source.source);
  const Backend* backend = find_backend(name);
  if (backend == nullptr) return daemon;
  const std::string path = backend->path_in(source);
  // A socket that is named counts for more than a path that was only inherited.
  const bool is_meant = path != backend->path_in({}) && !(socket && path == variable(backend->path_variable));
  if (is_meant && !same_file(path, backend->path_in(daemon->at("paths").get<SourceOptions>())))
    return fail("the daemon does not read {}", path);
  return daemon;
}

Result<std::string> cards_of_group(const std::optional<std::string>& socket, const std::string& name) {
  if (name == "all") return name;
  return ask_daemon(socket, "group cards", {{"name", name}}).map([](const nlohmann::json& cards) {
    return cards.get<std::string>();
  });
}

}  // namespace wattlap
