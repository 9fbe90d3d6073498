#include "daemon/server/access.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/numbers.hpp"

namespace wattlap {
namespace {

std::vector<gid_t> further_groups_of(const Descriptor& socket) {
  socklen_t bytes = 0;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERGROUPS, nullptr, &bytes);
  std::vector<gid_t> groups(bytes / sizeof(gid_t));
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) != 0) groups.clear();
  return groups;
}

}  // namespace

Caller Caller::at(const Descriptor& socket, std::optional<gid_t> admin_group) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return {};
  if (peer.uid == 0 || peer.uid == geteuid() || peer.gid == admin_group) return {peer.uid, true};
  const std::vector<gid_t> groups = admin_group ? further_groups_of(socket) : std::vector<gid_t>();
  return {peer.uid, std::count(groups.begin(), groups.end(), admin_group) > 0};
}

Result<void> Caller::must_be_admin(std::string_view to_do) const {
  if (is_admin) return {};
  return fail("permission denied: only root, the daemon's user and its --admin-group may {}", to_do);
}

Result<gid_t> find_user_group(const std::string& name) {
  if (const auto number = parse_integer<gid_t>(name)) return *number;
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  return fail("there is no group of users called '{}'", name);
}

Result<uid_t> find_user(const std::string& name) {
  if (const auto number = parse_integer<uid_t>(name)) return *number;
  if (const passwd* found = getpwnam(name.c_str())) return found->pw_uid;
  return fail("there is no user called '{}'", name);
}

}  // namespace wattlap
