#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "base/descriptor.hpp"

namespace wattlap {

/// Who is at the other end of the socket, on the kernel's word.
struct Caller {
  uid_t user = static_cast<uid_t>(-1);
  bool is_admin = false;  ///< Root, the daemon's own user, or a member of the admin group.

  static Caller at(const Descriptor& socket, std::optional<gid_t> admin_group);

  Result<void> must_be_admin(std::string_view to_do) const;
};

/// By name or number.
Result<gid_t> find_user_group(const std::string& name);
Result<uid_t> find_user(const std::string& name);

}  // namespace wattlap
