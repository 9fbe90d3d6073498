#pragma once

#include <string>

#include "device/readings.hpp"

namespace wattlap::amdgpu {

/// Reads the power limit that an MI350-class node can have as a whole, from whichever card shows it.
class NodeMeter {
 public:
  explicit NodeMeter(std::string sysfs_root) : sysfs_root_(std::move(sysfs_root)) {}

  const NodeSample& read();
  const NodeSample& last() const { return last_; }

 private:
  std::string sysfs_root_;
  bool searched_ = false;
  std::string power_path_;
  std::string limit_path_;
  NodeSample last_;
};

}  // namespace wattlap::amdgpu
