// Small text files of sysfs.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wattlap::amdgpu {

/// Without blanks or padding at its ends. Nothing if it is empty or cannot be read.
std::optional<std::string> read_text(const std::string& path);

/// A whole number of 0 or more, over `divisor`. It allocates nothing.
std::optional<double> read_number(const std::string& path, double divisor = 1);

/// The folders of the devices in class/drm, without connectors and partitions.
std::vector<std::string> device_folders(const std::string& sysfs_root);

}  // namespace wattlap::amdgpu
