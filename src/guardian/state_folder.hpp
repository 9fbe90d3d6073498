#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace wattlap {

constexpr const char* kDefaultLockFolder = "/run/wattlap";

/// A folder whose files decide what is written to cards, so that none is believed that another user
/// could have written. All goes through one descriptor, so it cannot be swapped once it is checked.
class StateFolder {
 public:
  /// Makes it if need be.
  static Result<StateFolder> open(const std::string& path);

  const std::string& path() const { return path_; }
  std::string path_of(const std::string& name) const { return path_ + '/' + name; }
  std::vector<std::string> names() const;

  /// Lets nobody in but its owner, and `readers` if there are any.
  Result<void> close_to_others(std::optional<gid_t> readers) const;
  /// Lets only its owner read a file, if it is there.
  void make_private(const std::string& name) const;

  /// Nothing if there is no such file.
  Result<std::optional<std::string>> read(const std::string& name, std::size_t limit) const;

  /// Replaces a file whole, and waits for the disk.
  Result<void> write(const std::string& name, std::string_view content, bool is_private = false) const;
  /// Likewise waits. If it fails, the file is as it was.
  Result<void> append(const std::string& name, std::string_view content) const;
  Result<void> remove(const std::string& name) const;
  Result<void> rename(const std::string& name, const std::string& new_name) const;

  /// A file to lock, which only we can open.
  Result<Descriptor> open_private(const std::string& name) const;

 private:
  Result<void> check_owner(const Descriptor& file, const std::string& name) const;

  std::string path_;
  Descriptor folder_;
};

}  // namespace wattlap
