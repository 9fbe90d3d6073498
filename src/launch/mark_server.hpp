#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/unix_socket.hpp"
#include "launch/mark.hpp"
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

  /// As the round ends: the time for which its phase is in doubt, because marks may have been lost or
  /// ignored.
  std::optional<Gap> gap_at_end(Recording& recording);

  /// A mark's counts were refused, though its phase was entered.
  bool lost_work() const { return lost_work_; }

  /// Why the last mark that was refused, was.
  const std::optional<std::string>& last_refusal() const { return last_refusal_; }

 private:
  struct Client {
    LineSocket socket;
    std::optional<Recording::Wait> wait;
  };

  static std::string socket_in(const PrivateFolder& folder) { return folder.path() + "/marks"; }

  MarkServer(PrivateFolder folder, Descriptor listener, Descriptor spare);

  void accept_clients(const Descriptor& listener);
  bool serve_client(Client& client, Recording& recording, const std::function<void()>& before_mark);
  void take(const Mark& mark, Instant arrived, Recording& recording);
  void look_for_socket();
  bool moves_phase(const Mark& mark) const;

  PrivateFolder folder_;
  Descriptor listener_;
  Descriptor spare_;
  Instant socket_seen_ = Clock::now();
  bool socket_gone_ = false;
  bool heard_since_gone_ = false;
  std::list<Client> clients_;
  std::optional<LocalRank> own_rank_;
  std::map<std::string, double> work_;
  std::optional<std::string> last_refusal_;
  Recording::Wait leaders_wait_;
  bool heard_other_ranks_ = false;
  bool heard_leader_ = false;
  bool lost_work_ = false;
};

}  // namespace wattlap
