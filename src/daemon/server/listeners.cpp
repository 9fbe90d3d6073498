#include "daemon/server/listeners.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <memory>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"

namespace wattlap {
namespace {

std::string port_of(const Descriptor& socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  std::array<char, NI_MAXSERV> port{};
  if (getsockname(socket.get(), generic, &size) == 0)
    getnameinfo(generic, size, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV);
  return port.data();
}

}  // namespace

Result<void> lock_for_daemon(const Descriptor& file) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0)
    return fail("process {}", trim(read_rest(file, kMebibyte).value_or("")));
  // The pid only words another daemon's refusal.
  if (ftruncate(file.get(), 0) == 0)
    const auto ignored = write_all(file.get(), fmt::format("{}\n", getpid()));
  return {};
}

Result<SocketClaim> SocketClaim::take(const std::string& path) {
  const auto refuse = [&](const std::string& why) { return fail("cannot listen on '{}': {}", path, why); };
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode))
    return refuse("something else is there");
  mkdir(std::filesystem::path(path).parent_path().c_str(), 0755);
  Descriptor lock(open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock) return refuse(errno_text() + "; choose another with --socket");
  if (fstat(lock.get(), &status) != 0 || status.st_uid != geteuid() || status.st_nlink != 1)
    return refuse("its lock file is another user's");
  if (const auto locked = lock_for_daemon(lock); !locked)
    return refuse(fmt::format("another daemon, {}, is there already", locked.error().message));
  if (connect_to(path, std::chrono::seconds(1))) return refuse("another program is there already");
  unlink(path.c_str());
  return SocketClaim(path, std::move(lock));
}

SocketClaim::~SocketClaim() {
  if (lock_) unlink(path_.c_str());
}

Result<Descriptor> SocketClaim::listen(std::optional<gid_t> group) const {
  auto listener = listen_on(path_);
  if (listener && ((group && chown(path_.c_str(), static_cast<uid_t>(-1), *group) != 0) ||
                   chmod(path_.c_str(), group ? 0660 : 0666) != 0))
    listener = fail("{}", errno_text());
  if (!listener) return fail("cannot listen on '{}': {}", path_, listener.error().message);
  return listener;
}

Result<TcpListener> listen_on_tcp(const std::string& host_and_port) {
  const auto colon = host_and_port.rfind(':');
  const std::string written = host_and_port.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : host_and_port.substr(colon + 1);
  if (written.empty() || !parse_integer<std::uint16_t>(port))
    return fail("--listen: '{}' is not HOST:PORT, such as 127.0.0.1:9402, or 0.0.0.0:9402 for every network",
                host_and_port);
  const std::string host =
      written.starts_with('[') && written.ends_with(']') ? written.substr(1, written.size() - 2) : written;

  const addrinfo wanted{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &wanted, &first); code != 0)
    return fail("cannot listen on {}: {}", host_and_port, gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(first, freeaddrinfo);
  // A name such as localhost may have both kinds, and most scrapers ask for IPv4.
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;

  Descriptor listener(socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return fail("cannot listen on {}: {}", host_and_port, errno_text());
  }
  std::string address = fmt::format("{}:{}", written, port_of(listener));
  return TcpListener{std::move(listener), std::move(address)};
}

}  // namespace wattlap
