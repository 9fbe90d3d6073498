#include "sysfs_tree.hpp"

#include <fmt/core.h>

#include <fstream>

namespace sim {

void write_kfd_topology(const std::filesystem::path& root, const Node& node) {
  const auto write_node = [&](int number, const std::string& properties) {
    const auto folder = root / "class/kfd/kfd/topology/nodes" / std::to_string(number);
    std::filesystem::create_directories(folder);
    std::ofstream(folder / "properties") << properties;
  };
  for (const int cpu : {0, 1}) write_node(cpu, "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\ndomain 0\n");
  for (int number = 0; number < node.card_count * node.devices_per_card(); ++number) {
    const Device device = Device::numbered(node, number);
    write_node(device.kfd_node(node),
               fmt::format("cpu_cores_count 0\nsimd_count 1024\nlocation_id {}\ndomain 0\n",
                           device.bus(node) * 256 + device.function(node)));
  }
}

}  // namespace sim
