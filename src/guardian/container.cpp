#include "guardian/container.hpp"

#include <algorithm>
#include <filesystem>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

bool in_container() {
  return identity_of("/.dockerenv") || identity_of("/run/.containerenv") || identity_of("/.singularity.d") ||
         variable("container") || variable("KUBERNETES_SERVICE_HOST");
}

}  // namespace

bool is_mounted_in(std::string_view path, std::string_view mounts) {
  std::size_t longest = 0;
  bool from_outside = false;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (fields.size() < 5 || fields.end() - dash < 2) continue;
    const std::string_view point = fields[4];
    const bool holds_it =
        path.starts_with(point) && (point == "/" || path.size() == point.size() || path[point.size()] == '/');
    if (!holds_it || point.size() < longest) continue;
    longest = point.size();
    // A part of a file system was bound in. The whole of a tmpfs was most likely made for the container.
    from_outside = point != "/" && (fields[3] != "/" || (dash[1] != "tmpfs" && dash[1] != "overlay"));
  }
  return from_outside;
}

bool dies_with_container(const std::string& path) {
  std::error_code ignored;
  return in_container() &&
         !is_mounted_in(
             std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored).string(),
             read_file("/proc/self/mountinfo", 16 * kMebibyte).value_or(""));
}

}  // namespace wattlap
