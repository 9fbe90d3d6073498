#include "launch/private_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/environment.hpp"
#include "base/file.hpp"

namespace wattlap {
namespace {

/// A socket's whole path must fit in 107 bytes.
constexpr std::size_t kLongestParent = 75;

/// A folder's lock does not reach other hosts that share it, so each host has names of its own.
std::string folder_prefix() {
  return fmt::format("wattlap-{:08x}-", std::hash<std::string>{}(host_name()) & 0xFFFFFFFFU);
}

Descriptor open_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void remove_with_contents(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

void remove_abandoned(const std::string& parent) {
  const std::string prefix = folder_prefix();
  for (const std::string& name : list_folder(parent)) {
    if (!name.starts_with(prefix)) continue;
    const std::string path = fmt::format("{}/{}", parent, name);
    const Descriptor folder = open_folder(path);
    struct stat status {};
    // A round locks its folder before it puts anything in it, so one that is just starting is passed over.
    if (folder && fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
        !list_folder(path).empty() && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
      remove_with_contents(path);
    }
  }
}

}  // namespace

Result<PrivateFolder> PrivateFolder::create() {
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
    return PrivateFolder(std::move(path), std::move(lock));
  }
  return fail("{}", reason);
}

PrivateFolder::~PrivateFolder() {
  if (lock_) remove_with_contents(path_);
}

}  // namespace wattlap
