#include "guardian/state_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr mode_t kOthersWrite = S_IWGRP | S_IWOTH;

std::errc cause_of_errno() {
  return errno == EACCES || errno == EPERM ? std::errc::permission_denied : std::errc{};
}

}  // namespace

Result<StateFolder> StateFolder::open(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const auto refuse = [&] {
    return fail(cause_of_errno(), "the state folder '{}' cannot be used: {}", path, errno_text());
  };
  if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return refuse();
  StateFolder folder;
  folder.path_ = path;
  folder.folder_ = Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status {};
  if (!folder.folder_ || fstat(folder.folder_.get(), &status) != 0 ||
      faccessat(folder.folder_.get(), ".", W_OK, AT_EACCESS) != 0)
    return refuse();
  if (status.st_uid != geteuid() && status.st_uid != 0)
    return fail("the state folder '{}' belongs to another user ({}), who could write to it", path,
                status.st_uid);
  // In a sticky folder, others cannot remove or replace our files, and theirs are refused one by one.
  if ((status.st_mode & kOthersWrite) != 0 && (status.st_mode & S_ISVTX) == 0)
    return fail("other users could write to the state folder '{}'; run 'chmod go-w' on it", path);
  return folder;
}

std::vector<std::string> StateFolder::names() const {
  std::vector<std::string> found = list_folder(path_);
  std::sort(found.begin(), found.end());
  return found;
}

Result<void> StateFolder::close_to_others(std::optional<gid_t> readers) const {
  const bool shared = readers && fchown(folder_.get(), static_cast<uid_t>(-1), *readers) == 0;
  if (fchmod(folder_.get(), shared ? 0750 : 0700) == 0) return {};
  return fail("'{}' cannot be closed to other users: {}", path_, errno_text());
}

void StateFolder::make_private(const std::string& name) const {
  const Descriptor file(openat(folder_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (file) fchmod(file.get(), 0600);
}

Result<void> StateFolder::check_owner(const Descriptor& file, const std::string& name) const {
  struct stat status {};
  if (!file && errno != ELOOP)
    return fail(cause_of_errno(), "'{}' cannot be opened: {}", path_of(name), errno_text());
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1 ||
      (status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & kOthersWrite) != 0) {
    return fail("'{}' is refused, because another user could have written it; look into that, and remove it",
                path_of(name));
  }
  return {};
}

Result<std::optional<std::string>> StateFolder::read(const std::string& name, std::size_t limit) const {
  const Descriptor file(openat(folder_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  if (const auto ours = check_owner(file, name); !ours) return failure_of(ours);
  auto content = read_rest(file, limit);
  if (!content) return fail("'{}' cannot be read: {}", path_of(name), content.error().message);
  return std::move(*content);
}

Result<void> StateFolder::write(const std::string& name, std::string_view content, bool is_private) const {
  // Whoever writes a name holds its lock, so one draft is enough, and a crash leaves no more than one.
  const std::string draft = '.' + name + ".draft";
  unlinkat(folder_.get(), draft.c_str(), 0);
  const Descriptor file(openat(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               is_private ? 0600 : 0644));
  if (file && write_all(file.get(), content) && fsync(file.get()) == 0) return rename(draft, name);
  const auto failure = fail("'{}' cannot be written: {}", path_of(name), errno_text());
  unlinkat(folder_.get(), draft.c_str(), 0);
  return failure;
}

Result<void> StateFolder::append(const std::string& name, std::string_view content) const {
  const Descriptor file(openat(folder_.get(), name.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
  if (!file && errno == ENOENT) return write(name, content);
  const off_t size = file ? lseek(file.get(), 0, SEEK_END) : -1;
  if (file && write_all(file.get(), content) && fdatasync(file.get()) == 0) return {};
  const auto failure = fail("'{}' cannot be written: {}", path_of(name), errno_text());
  [[maybe_unused]] const int cut = ftruncate(file.get(), size);
  return failure;
}

Result<void> StateFolder::rename(const std::string& name, const std::string& new_name) const {
  if (renameat(folder_.get(), name.c_str(), folder_.get(), new_name.c_str()) != 0 ||
      (fsync(folder_.get()) != 0 && errno != EINVAL))
    return fail("'{}' cannot be written: {}", path_of(new_name), errno_text());
  return {};
}

Result<void> StateFolder::remove(const std::string& name) const {
  if (unlinkat(folder_.get(), name.c_str(), 0) == 0 || errno == ENOENT) return {};
  return fail("'{}' cannot be removed: {}", path_of(name), errno_text());
}

Result<Descriptor> StateFolder::open_private(const std::string& name) const {
  Descriptor file(
      openat(folder_.get(), name.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  if (const auto ours = check_owner(file, name); !ours) return failure_of(ours);
  return file;
}

}  // namespace wattlap
