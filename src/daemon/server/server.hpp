#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/unix_socket.hpp"
#include "daemon/server/access.hpp"

namespace wattlap {

/// One client, which makes one request.
class Connection {
 public:
  Connection(Descriptor socket, Caller caller);

  const Caller& caller() const { return caller_; }
  std::string_view received() const { return received_; }

  void send(std::string_view bytes);

  /// Sends the last bytes. Later calls do nothing.
  void finish(std::string_view bytes);

  /// Calls `late` if it is not finished by then.
  void expect_by(Instant deadline, std::function<void(Connection&)> late);

  /// Calls `more` whenever all has been sent. That returns true if it has more at once.
  void stream(std::function<bool(Connection&)> more) { more_ = std::move(more); }

 private:
  friend class Server;

  Instant deadline() const;
  bool receive();
  bool transmit();

  Descriptor socket_;
  Caller caller_;
  std::string received_;
  std::string unsent_;
  bool asked_ = false;
  bool finished_ = false;
  bool has_more_ = false;
  Instant connected_ = Clock::now();
  Instant last_taken_;
  Instant expected_by_ = Instant::max();
  std::function<void(Connection&)> late_;
  std::function<bool(Connection&)> more_;
};

/// Serves one listening socket from the main thread. It never blocks, so no client holds up another.
class Server {
 public:
  static constexpr Duration kTimeToAsk = std::chrono::seconds(5);
  static constexpr Duration kTimeToRead = std::chrono::seconds(10);

  struct Rules {
    std::size_t longest_request = 0;
    std::size_t most_clients = 0;
    std::size_t most_for_one_user = 0;  ///< Admins have no such limit.
    std::optional<gid_t> admin_group;
    std::string busy_reply;
    std::string too_long_reply;
  };

  /// Called when more has come. True once the request is whole, and has been taken on.
  using Handler = std::function<bool(const std::shared_ptr<Connection>&)>;

  Server(Descriptor listener, Rules rules, Handler handler)
      : listener_(std::move(listener)), rules_(std::move(rules)), handler_(std::move(handler)) {}

  /// Adds what to poll for, and returns the time by which serve() must be called in any case.
  Instant watch(std::vector<pollfd>& watched);
  void serve(std::span<const pollfd> watched);

  std::int64_t clients_dropped() const { return dropped_; }

 private:
  void accept_clients();
  bool make_room_for(const Caller& caller);
  bool serve_client(const std::shared_ptr<Connection>& client, short events);

  Listener listener_;
  Rules rules_;
  Handler handler_;
  std::vector<std::shared_ptr<Connection>> clients_;
  std::size_t first_watched_ = 0;

  std::int64_t dropped_ = 0;
};

}  // namespace wattlap
