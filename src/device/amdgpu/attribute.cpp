#include "device/amdgpu/attribute.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap::amdgpu {
namespace {

std::string_view read_into(const std::string& path, std::span<char> buffer) {
  if (path.empty()) return {};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t count = file ? read(file.get(), buffer.data(), buffer.size()) : -1;
  const auto end = buffer.begin() + std::max<ssize_t>(count, 0);
  // Some of these files are padded with NUL bytes, even in the middle.
  return trim(
      {buffer.data(), static_cast<std::size_t>(std::remove(buffer.begin(), end, '\0') - buffer.begin())});
}

}  // namespace

std::optional<std::string> read_text(const std::string& path) {
  std::array<char, 4096> buffer;
  const std::string_view text = read_into(path, buffer);
  return text.empty() ? std::nullopt : std::optional(std::string(text));
}

std::optional<double> read_number(const std::string& path, double divisor) {
  std::array<char, 64> buffer;
  const auto value = parse_integer<std::int64_t>(read_into(path, buffer));
  if (!(value >= 0)) return std::nullopt;
  return static_cast<double>(*value) / divisor;
}

std::vector<std::string> device_folders(const std::string& sysfs_root) {
  std::vector<std::string> folders;
  for (const std::string& name : list_folder(sysfs_root + "/class/drm")) {
    if (!name.starts_with("card") || !parse_integer<unsigned>(name.substr(4))) continue;
    std::string folder = fmt::format("{}/class/drm/{}/device", sysfs_root, name);
    if (read_text(folder + "/vendor") == "0x1002") folders.push_back(std::move(folder));
  }
  std::sort(folders.begin(), folders.end());
  return folders;
}

}  // namespace wattlap::amdgpu
