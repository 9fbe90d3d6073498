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

std::vector<std::string> render_nodes(const std::string& sysfs_root, const Card& card) {
  std::vector<std::string> nodes;
  const std::string folder = sysfs_root + "/class/drm";
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with("renderD")) continue;
    const auto address = PciAddress::parse(real_name_of(fmt::format("{}/{}/device", folder, name)));
    const auto is_there = [&](const Partition& partition) { return partition.address == address; };
    if (address && std::any_of(card.partitions.begin(), card.partitions.end(), is_there))
      nodes.push_back("dri/" + name);
  }
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

/// NVIDIA's minor numbers need not follow the cards' numbers.
std::vector<std::string> nvidia_nodes(const std::string& proc_root, const Card& card) {
  if (!card.carrier().address) return {};
  const std::string information = read_file(fmt::format("{}/driver/nvidia/gpus/{}/information", proc_root,
                                                        card.carrier().address->text()))
                                      .value_or("");
  for (const std::string_view line : split(information, '\n')) {
    if (line.starts_with("Device Minor:")) return {fmt::format("nvidia{}", trim(split(line, ':').back()))};
  }
  return {};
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

Outcome test_device_nodes(const Options& options, Vendor vendor, const Card& card) {
  const std::string root = options.dev_root.value_or(folder_beside(options.source.sysfs_root, "dev"));
  if (!is_folder(root))
    return {Grade::skip, fmt::format("there is no folder {}; name one with --dev-root", root)};
  const std::vector<std::string> own = vendor == Vendor::amd
                                           ? render_nodes(options.source.sysfs_root, card)
                                           : nvidia_nodes(folder_beside(root, "proc"), card);
  std::vector<std::string> names{"kfd"};
  if (vendor == Vendor::nvidia) names = {"nvidiactl", "nvidia-uvm"};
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
