#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "setting_files.hpp"
#include "shared_node.hpp"

namespace sim {

/// Carries out the writes that the preloaded library hands over. It alone rewrites the files that show
/// settings, so none can go back to an older value.
class SysfsDriver {
 public:
  SysfsDriver(const std::string& folder, std::vector<PciDevice> devices, const Node& node);
  SysfsDriver(const SysfsDriver&) = delete;
  SysfsDriver& operator=(const SysfsDriver&) = delete;
  ~SysfsDriver();

  void serve(SharedNode& shared, const std::stop_token& stop);

 private:
  /// One open file of some process.
  struct Client {
    int fd = -1;
    const PciDevice* pci = nullptr;
    std::string name;
    std::optional<std::string> held;  ///< A write that a fault keeps hanging.
    int verdict = 0;
  };

  void wait_for_messages() const;
  void serve_clients(SharedNode& shared);
  bool take_messages(SharedNode& shared, Client& client);
  bool take_held_write(SharedNode& shared, Client& client);
  void take_open(SharedNode& shared, Client& client, const std::string& path);
  void mark_writing(bool writing);

  std::vector<PciDevice> devices_;
  SettingFiles files_;
  int folder_fd_;
  int listener_;
  std::vector<Client> clients_;
  bool marked_ = false;
};

}  // namespace sim
