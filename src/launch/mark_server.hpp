#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "base/unix_socket.hpp"
#include "launch/mark_protocol.hpp"
#include "launch/private_folder.hpp"
#include "round/recording.hpp"

namespace wattlap {

/// Takes marks from the command. It never blocks, so no client can hold up the round or another client.
class MarkServer {
 public:
  static Result<MarkServer> open();

  std::string socket_path() const { return socket_in(folder_); }

  /// Adds what to poll for, and returns the time by which serve() must be called in any case.
  Instant watch(std::vector<pollfd>& watched) const;

  /// Acts on the marks that have arrived, and answers those whose wait is over.
  /// `before_mark` is called before one takes effect.
  void serve(Recording& recording, const std::function<void()>& before_mark);

  /// As the round ends: the time for which its phase is in doubt, because marks may have been lost.
  std::optional<Gap> gap_at_end();

 private:
  struct Client {
    LineSocket socket;
    std::optional<Recording::Wait> wait;
  };

  static std::string socket_in(const PrivateFolder& folder) { return folder.path() + "/marks"; }

  MarkServer(PrivateFolder folder, Descriptor listener, Descriptor spare);

  void accept_clients(Listener& listener);
  bool serve_client(Client& client, Recording& recording, const std::function<void()>& before_mark);
  Result<Recording::Wait> take(std::string_view line, Instant arrived, RoundState& round);
  void look_for_socket();

  PrivateFolder folder_;
  Listener listener_;
  Listener spare_;
  Instant socket_seen_ = Clock::now();
  bool socket_gone_ = false;
  bool heard_since_gone_ = false;
  std::list<Client> clients_;

  bool heard_leader_ = false;
};

}  // namespace wattlap
