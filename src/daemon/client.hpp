#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/unix_socket.hpp"
#include "device/source.hpp"

namespace wattlap {

/// Where a daemon that this user starts listens.
std::string default_daemon_socket();

/// Where a client looks: the socket that is named, or else the user's own daemon and then the system's.
std::vector<std::string> daemon_sockets(const std::optional<std::string>& named);

/// One request to the daemon. It fails as kNoAnswer if there is no daemon, or that does not answer.
class DaemonCall {
 public:
  static Result<DaemonCall> send(const std::optional<std::string>& socket, std::string_view verb,
                                 nlohmann::json request);

  /// The result, or a stream's next item.
  Result<nlohmann::json> receive();

  /// For a stream whose items are far apart.
  void allow_for(Duration pause) { time_allowed_ += pause; }

  /// Never blocks. Nothing while there is no item.
  Result<std::optional<nlohmann::json>> poll();
  int fd() const { return socket_.fd(); }
  Instant deadline() const { return heard_ + time_allowed_; }

 private:
  DaemonCall(Descriptor socket, std::string path);

  LineSocket socket_;
  std::string path_;
  Duration time_allowed_;
  Instant heard_ = Clock::now();
};

Result<nlohmann::json> ask_daemon(const std::optional<std::string>& socket, std::string_view verb,
                                  nlohmann::json request);

/// What the daemon says of itself. Fails if there is none, or if it reads other cards than `source` names.
Result<nlohmann::json> find_daemon(const std::optional<std::string>& socket, const SourceOptions& source);

/// A group's cards, as `--gpus` takes them.
Result<std::string> cards_of_group(const std::optional<std::string>& socket, const std::string& name);

}  // namespace wattlap
