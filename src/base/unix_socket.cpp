#include "base/unix_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>

namespace wattlap {
namespace {

Result<sockaddr_un> address_of(const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.size() >= sizeof address.sun_path) return fail("the path is too long for a socket");
  path.copy(address.sun_path, path.size());
  return address;
}

const sockaddr* generic(const sockaddr_un& address) {
  return reinterpret_cast<const sockaddr*>(&address);
}

std::optional<ucred> peer_of(const Descriptor& socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return std::nullopt;
  return credentials;
}

}  // namespace

Result<Descriptor> listen_on(const std::string& path) {
  const auto address = address_of(path);
  if (!address) return failure_of(address);
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener || bind(listener.get(), generic(*address), sizeof *address) != 0 ||
      (!path.starts_with('\0') && chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0) ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return fail("{}", errno_text());
  }
  return listener;
}

Instant Listener::watch(std::vector<pollfd>& watched) const {
  const bool accepting = Clock::now() >= resume_at_;
  watched.push_back({accepting ? socket_.get() : -1, POLLIN, 0});
  return accepting ? Instant::max() : resume_at_;
}

std::vector<Descriptor> Listener::accept() {
  constexpr std::size_t kMostAtOnce = 64;
  constexpr Duration kPauseWithoutDescriptors = std::chrono::milliseconds(100);
  std::vector<Descriptor> connections;
  while (socket_ && connections.size() < kMostAtOnce) {
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) {
      if (errno == EMFILE || errno == ENFILE) resume_at_ = Clock::now() + kPauseWithoutDescriptors;
      break;
    }
    connections.push_back(std::move(connection));
  }
  return connections;
}

Result<Descriptor> connect_to(const std::string& path, Duration timeout) {
  const auto address = address_of(path);
  if (!address) return failure_of(address);
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{std::chrono::ceil<std::chrono::seconds>(timeout).count(), 0};
  if (!connection || setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
      connect(connection.get(), generic(*address), sizeof *address) != 0) {
    return fail("{}", errno_text());
  }
  return connection;
}

std::optional<uid_t> peer_user(const Descriptor& socket) {
  const auto peer = peer_of(socket);
  return peer ? std::optional(peer->uid) : std::nullopt;
}

std::optional<pid_t> peer_process(const Descriptor& socket) {
  const auto peer = peer_of(socket);
  return peer ? std::optional(peer->pid) : std::nullopt;
}

bool LineSocket::send_line(std::string_view line) const {
  const std::string bytes = std::string(line) + '\n';
  const ssize_t sent = send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return sent == static_cast<ssize_t>(bytes.size());
}

Result<std::optional<std::string>> LineSocket::poll_line() {
  for (;;) {
    if (const auto end = received_.find('\n', std::exchange(searched_, received_.size()));
        end != std::string::npos) {
      searched_ = 0;
      std::string line = received_.substr(0, end);
      received_.erase(0, end + 1);
      return line;
    }
    if (received_.size() > longest_) return fail("a message is longer than {} bytes", longest_);
    std::array<char, 4096> chunk;
    const ssize_t count = recv(fd(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    if (count <= 0) return fail("the connection was closed");
    received_.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

Result<std::string> LineSocket::await_line(Instant deadline) {
  for (;;) {
    auto line = poll_line();
    if (!line) return failure_of(line);
    if (*line) return std::move(**line);
    if (!wait_readable(fd(), deadline)) return fail("it did not answer");
  }
}

}  // namespace wattlap
