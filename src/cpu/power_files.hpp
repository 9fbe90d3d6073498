#pragma once

#include <sys/types.h>

#include <memory>

#include "base/worker.hpp"
#include "cpu/sensor.hpp"

namespace wattlap {

constexpr const char* kDefaultSmiFolder = "/run/wattlap/smi";

struct PowerFileOptions {
  std::optional<std::string> model_path;
  std::optional<std::string> folder;
  Duration interval = std::chrono::seconds(1);
  std::optional<gid_t> group;
  bool readable_by_all = false;
};

/// Publishes the sensor's estimates as plain files of watts, for as long as it lives.
class PowerFiles {
 public:
  static Result<std::unique_ptr<PowerFiles>> start(const PowerFileOptions& options,
                                                   const std::string& sysfs_root);

  PowerFiles(PowerFileOptions options, CpuModel model, const std::string& sysfs_root);
  PowerFiles(const PowerFiles&) = delete;
  PowerFiles& operator=(const PowerFiles&) = delete;
  ~PowerFiles();

 private:
  Result<void> claim();
  Result<void> make_folder(const std::string& path);
  bool set_rights(int descriptor, mode_t mode) const;
  void publish();
  void replace(const std::string& path, std::optional<double> watts);

  PowerFileOptions options_;
  std::string root_;
  CpuSensor sensor_;
  /// `system/sensor`. A reader can tell by its lock whether the figures are live, or were left by a kill.
  Descriptor claim_;
  std::vector<std::string> folders_;
  std::vector<std::string> files_;  ///< Each core's, and then the uncore's.
  bool has_complained_ = false;
  std::set<std::string> caveats_told_;
  std::optional<Worker> ticker_;
};

}  // namespace wattlap
