#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "diag/software.hpp"

namespace wattlap::diag {
namespace {

/// "/dev" beside "/sys", and "/host/dev" beside "/host/sys".
std::string folder_beside(const std::string& folder, const char* name) {
  return (std::filesystem::path(folder) / ".." / name).lexically_normal().string();
}

Outcome try_node(const std::string& path) {
  const Descriptor node(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  const int code = errno;
  if (node) return {Grade::pass};
  if (code == ENOENT && path.ends_with("/nvidia-uvm"))
    return {Grade::warn, path + " is missing; CUDA makes it only if it may run nvidia-modprobe"};
  if (code == ENOENT)
    return {Grade::fail, path + " is missing; load the driver, or pass it into the container"};
  if (code == EACCES) return {Grade::fail, path + " is closed to this user; join the group that owns it"};
  // The mode bits give EACCES, and the device cgroup gives EPERM.
  if (code == EPERM)
    return {Grade::fail, path + " is denied by the device cgroup; allot the card to this job or container"};
  return {Grade::fail, fmt::format("{} cannot be opened: {}", path, errno_text(code))};
}

}  // namespace

Outcome test_device_nodes(const Options& options, const Vendor& vendor, const Card& card) {
  const std::string root = options.dev_root.value_or(folder_beside(options.source.sysfs_root, "dev"));
  if (!is_folder(root))
    return {Grade::skip, fmt::format("there is no folder {}; name one with --dev-root", root)};
  const std::vector<std::string> own =
      vendor.nodes_of(card, options.source.sysfs_root, folder_beside(root, "proc"));
  std::vector<std::string> names = vendor.shared_nodes;
  names.insert(names.end(), own.begin(), own.end());
  Grade worst = Grade::pass;
  std::vector<std::string> problems;
  for (const std::string& name : names) {
    const Outcome tried = try_node((std::filesystem::path(root) / name).string());
    worst = std::max(worst, tried.grade);
    if (tried.grade != Grade::pass) problems.push_back(tried.message);
  }
  if (!problems.empty()) return {worst, join(problems, ". ")};
  if (own.empty())
    return {Grade::skip, join(names, ", ") + " can be opened, but the card's own node is unknown"};
  return {Grade::pass, join(names, ", ") + " can be opened"};
}

}  // namespace wattlap::diag
