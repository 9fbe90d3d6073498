#include "launch/socket_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/environment.hpp"
#include "base/file.hpp"

namespace wattlap {
namespace {

constexpr const char* kSocketName = "marks";
/// A socket's whole path must fit in 107 bytes.
constexpr std::size_t kLongestParent = 75;

/// A folder's lock does not reach other hosts that share it, so each host has names of its own.
std::string folder_prefix() {
  return fmt::format("wattlap-{:08x}-", std::hash<std::string>{}(host_name()) & 0xFFFFFFFFU);
}

Descriptor open_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void remove_abandoned(const std::string& parent) {
  const std::string prefix = folder_prefix();
  for (const std::string& name : list_folder(parent)) {
    if (!name.starts_with(prefix)) continue;
    const std::string path = fmt::format("{}/{}", parent, name);
    const Descriptor folder = open_folder(path);
    struct stat socket {};
    // A round locks its folder before it makes the socket, so one that is just starting is passed over.
    if (!folder || fstatat(folder.get(), kSocketName, &socket, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISSOCK(socket.st_mode) || socket.st_uid != geteuid() ||
        flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
      continue;
    }
    unlinkat(folder.get(), kSocketName, 0);
    rmdir(path.c_str());
  }
}

}  // namespace

Result<SocketFolder> SocketFolder::create() {
  std::string reason;
  for (const std::string& parent :
       {variable("TMPDIR").value_or(""), std::string("/tmp"), std::string("/dev/shm")}) {
    if (!parent.starts_with('/') || parent.size() > kLongestParent) continue;
    std::string path = fmt::format("{}/{}XXXXXX", parent, folder_prefix());
    if (mkdtemp(path.data()) == nullptr) {
      reason = fmt::format("cannot make a folder in {}: {}", parent, errno_text());
      continue;
    }
    Descriptor lock = open_folder(path);
    flock(lock.get(), LOCK_EX);
    remove_abandoned(parent);
    return SocketFolder(std::move(path), std::move(lock));
  }
  return fail("{}", reason);
}

SocketFolder::~SocketFolder() {
  if (!lock_) return;
  unlinkat(lock_.get(), kSocketName, 0);
  rmdir(path_.c_str());
}

std::string SocketFolder::socket_path() const {
  return fmt::format("{}/{}", path_, kSocketName);
}

}  // namespace wattlap
