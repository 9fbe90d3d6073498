#include "daemon/server/systemd.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"

namespace wattlap {

// One datagram is the whole protocol, which is not worth a dependency on libsystemd.
void tell_service_manager(std::string_view news) {
  const auto path = variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (!path || path->size() >= sizeof address.sun_path) return;
  path->copy(address.sun_path, path->size());
  if (path->starts_with('@')) address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), news.data(), news.size(), MSG_NOSIGNAL | MSG_DONTWAIT,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path->size()));
}

}  // namespace wattlap
