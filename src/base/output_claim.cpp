#include "base/output_claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/output_file.hpp"

namespace wattlap {
namespace {

bool is_named(const Descriptor& file, const std::string& path) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && identity_of(path) == FileIdentity{status.st_dev, status.st_ino};
}

/// A benchmark that empties its output folder removes the lock file. So a claim also holds one byte of the
/// folder itself, chosen by the name. A folder takes only shared locks, but tells who else has one.
Result<Descriptor> hold_in_folder(const std::string& folder, const std::string& name) {
  Descriptor held(open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct flock own {
    .l_type = F_RDLCK, .l_whence = SEEK_SET,
    .l_start = static_cast<off_t>(std::hash<std::string>{}(name) >> 2U), .l_len = 1
  };
  struct flock others = own;
  others.l_type = F_WRLCK;
  if (fcntl(held.get(), F_OFD_SETLK, &own) == 0 && fcntl(held.get(), F_OFD_GETLK, &others) == 0 &&
      others.l_type != F_UNLCK)
    return fail(std::errc::device_or_resource_busy, "another round is writing '{}{}'", folder, name);
  return held;
}

}  // namespace

Result<OutputClaim> OutputClaim::take(const std::string& path) {
  constexpr std::size_t kLongestStem = 200;
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  const std::string target = follow_links(path);
  const std::size_t name = target.rfind('/') + 1;
  const std::string lock_path =
      fmt::format("{}.{}.lock", target.substr(0, name), target.substr(name, kLongestStem));
  for (;;) {
    Descriptor lock(open(lock_path.c_str(), kFlags | O_CREAT | O_EXCL, 0600));
    const bool is_new = static_cast<bool>(lock);
    // Users may share the folder, and the file holds nothing.
    if (is_new) fchmod(lock.get(), 0666);
    if (!is_new && errno == EEXIST) {
      lock = Descriptor(open(lock_path.c_str(), kFlags));
      if (!lock && errno == ENOENT) continue;
    }
    if (!lock) return fail("cannot write '{}', because of '{}': {}", path, lock_path, errno_text());
    if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK)
        return fail(std::errc::device_or_resource_busy, "another round is writing '{}'", path);
      // Some parallel file systems have no locks. There the file's being there is the claim.
      if (!is_new)
        return fail(std::errc::device_or_resource_busy,
                    "another round is writing '{}', or was killed and left '{}'", path, lock_path);
    }
    // Its last holder may have removed it meanwhile.
    if (!is_named(lock, lock_path)) continue;
    OutputClaim claim(lock_path, std::move(lock));
    return hold_in_folder(target.substr(0, name), target.substr(name)).map([&](Descriptor held) {
      claim.folder_ = std::move(held);
      return std::move(claim);
    });
  }
}

OutputClaim::~OutputClaim() {
  folder_.close();
  if (lock_ && is_named(lock_, lock_path_)) unlink(lock_path_.c_str());
}

}  // namespace wattlap
