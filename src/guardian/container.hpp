#pragma once

#include <string>
#include <string_view>

namespace wattlap {

/// Whether we are in a container, and `path` goes when it does.
bool dies_with_container(const std::string& path);

/// By the text of /proc/self/mountinfo: whether `path` is on something mounted in from outside.
bool is_mounted_in(std::string_view path, std::string_view mounts);

}  // namespace wattlap
