#pragma once

#include <sys/types.h>

#include <optional>

#include "base/descriptor.hpp"

namespace wattlap {

/// The daemon's claim on its socket's path. The socket is removed with it.
class SocketClaim {
 public:
  /// Fails if another daemon has it. A socket that a killed one left is replaced.
  static Result<SocketClaim> take(const std::string& path);

  SocketClaim(SocketClaim&&) = default;
  SocketClaim& operator=(SocketClaim&&) = delete;
  ~SocketClaim();

  /// Open to all, or to one group of users.
  Result<Descriptor> listen(std::optional<gid_t> group) const;

 private:
  SocketClaim(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Descriptor lock_;
};

/// Locks an open file and writes our pid in it. Fails with "process N" if another holds it.
Result<void> lock_for_daemon(const Descriptor& file);

struct TcpListener {
  Descriptor socket;
  std::string address;  ///< With the port that it really has.
};

/// "127.0.0.1:9402", "[::1]:9402" or "localhost:0". The host is never left to a default.
Result<TcpListener> listen_on_tcp(const std::string& host_and_port);

}  // namespace wattlap
