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
    if (is_named(lock, lock_path)) return OutputClaim(lock_path, std::move(lock));
  }
}

OutputClaim::~OutputClaim() {
  if (lock_ && is_named(lock_, lock_path_)) unlink(lock_path_.c_str());
}

}  // namespace wattlap
