#pragma once

#include <poll.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

/// A non-blocking listener that only its owner may connect to. A path that starts with a NUL is an
/// abstract name, which leaves no file behind but is open to all, so check each peer.
Result<Descriptor> listen_on(const std::string& path);

/// Takes the connections of a listening socket, without ever blocking or spinning.
class Listener {
 public:
  Listener() = default;
  explicit Listener(Descriptor socket) : socket_(std::move(socket)) {}

  /// Adds itself to what is polled, and returns the time by which accept() must be called in any case.
  Instant watch(std::vector<pollfd>& watched) const;

  /// Some of those that are waiting: a flood must leave its caller time for other work.
  std::vector<Descriptor> accept();

 private:
  Descriptor socket_;
  Instant resume_at_;  ///< With no descriptor left, the socket would stay readable and poll would not wait.
};

/// `timeout` bounds the wait for a listener whose queue is full.
Result<Descriptor> connect_to(const std::string& path, Duration timeout);

std::optional<uid_t> peer_user(const Descriptor& socket);
std::optional<pid_t> peer_process(const Descriptor& socket);

/// A connection that carries short lines of text.
class LineSocket {
 public:
  static constexpr std::size_t kLongestLine = 65536;

  explicit LineSocket(Descriptor socket, std::size_t longest = kLongestLine)
      : socket_(std::move(socket)), longest_(longest) {}

  int fd() const { return socket_.get(); }

  /// Never blocks. False when the line was not sent whole.
  bool send_line(std::string_view line) const;

  /// Never blocks. Nothing while the line is incomplete; fails once no line can come.
  Result<std::optional<std::string>> poll_line();

  Result<std::string> await_line(Instant deadline);

 private:
  Descriptor socket_;
  std::size_t longest_;
  std::string received_;
  std::size_t searched_ = 0;
};

}  // namespace wattlap
