#pragma once

#include <poll.h>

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
  void serve(Recording& recording);

  /// The counts of all marks, added up.
  const std::map<std::string, double>& work() const { return work_; }

  /// Why the last mark that was refused, was.
  const std::optional<std::string>& last_refusal() const { return last_refusal_; }

  bool heard_other_ranks() const { return heard_other_ranks_; }

 private:
  struct Client {
    LineSocket socket;
    std::optional<Recording::Wait> wait;
  };

  static std::string socket_in(const PrivateFolder& folder) { return folder.path() + "/marks"; }

  MarkServer(PrivateFolder folder, Descriptor listener);

  void accept_clients();
  bool serve_client(Client& client, Recording& recording);
  bool moves_phase(const Mark& mark) const;

  PrivateFolder folder_;
  Descriptor listener_;
  std::list<Client> clients_;
  std::optional<LocalRank> own_rank_;
  std::map<std::string, double> work_;
  std::optional<std::string> last_refusal_;
  Recording::Wait leaders_wait_;
  bool heard_other_ranks_ = false;
};

}  // namespace wattlap
