#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "node.hpp"

namespace sim {

/// The amdgpu driver's files, as plain files under a folder that stands for /sys.
class SysfsTree {
 public:
  SysfsTree(std::filesystem::path root, const Node& node);
  SysfsTree(const SysfsTree&) = delete;
  SysfsTree& operator=(const SysfsTree&) = delete;
  ~SysfsTree();

  /// In place, since readers keep these open. Quick enough for every tick.
  void update_tables(const Node& node);

  /// Only those that changed, each replaced whole.
  void update_text_files(const Node& node);

 private:
  struct PciDevice {
    Device device;
    std::filesystem::path folder;
    int table_fd = -1;
  };

  void add_device(const Node& node, const Device& device);
  void add_kfd_node(const Node& node, const Device& device);
  void update_processes(const Node& node);
  void write(const std::filesystem::path& file, const std::string& text);

  std::filesystem::path root_;
  std::vector<PciDevice> devices_;
  std::map<std::string, std::string> written_;
};

}  // namespace sim
