#include "inspect/bundle.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/capture.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "device/amdgpu/attribute.hpp"
#include "device/amdgpu/device_files.hpp"
#include "device/amdsmi/program.hpp"
#include "device/kfd.hpp"
#include "device/lane.hpp"
#include "inspect/redaction.hpp"

namespace wattlap {
namespace {

using Files = std::map<std::string, std::string>;

/// Named one by one, so that no file with a serial number can slip in.
constexpr std::array kDeviceFiles{"vendor",
                                  "device",
                                  "uevent",
                                  "product_name",
                                  "power/runtime_status",
                                  "gpu_metrics",
                                  "gpu_busy_percent",
                                  "mem_busy_percent",
                                  "mem_info_vram_total",
                                  "mem_info_vram_used",
                                  "pp_dpm_sclk",
                                  "pp_dpm_mclk",
                                  "pp_od_clk_voltage",
                                  "power_dpm_force_performance_level",
                                  "current_compute_partition",
                                  "pcie_replay_count",
                                  "board/npm_status",
                                  "board/node_power",
                                  "board/cur_node_power_limit"};
constexpr std::size_t kFilesThatWakeNoCard = 5;

void add_amd_smi_outputs(const SourceOptions& options, Files& files) {
  const amdsmi::Program program(options.amd_smi, options.query_timeout);
  if (!program.is_installed()) return;
  const PollFlag never;
  for (const char* command : {"version", "list", "static", "metric"}) {
    const Capture run =
        capture({*program.path(), command, "--json"}, {options.query_timeout, 16 * kMebibyte}, never);
    files[fmt::format("amd-smi/{}.out", command)] = without_serials(run.output);
    files[fmt::format("amd-smi/{}.err", command)] =
        without_serials(run.errors) + (run.end == Capture::End::exited
                                           ? fmt::format("[exit status {}]\n", run.status.code)
                                           : "[it did not end by itself]\n");
    if (run.end == Capture::End::timed_out) return;
  }
}

Files sysfs_files(const std::string& root) {
  Files files;
  const auto copy = [&](const std::string& path, bool may_hold_serials = false) {
    if (const auto content = read_file(path))
      files["sys" + path.substr(root.size())] = may_hold_serials ? without_serials(*content) : *content;
  };
  for (const std::string& folder : amdgpu::device_folders(root)) {
    const amdgpu::DeviceFiles device(folder);
    const bool suspended = device.suspended();
    for (std::size_t index = 0; index < (suspended ? kFilesThatWakeNoCard : kDeviceFiles.size()); ++index)
      copy(folder + "/" + kDeviceFiles[index]);
    if (suspended || device.hwmon().empty()) continue;
    for (const std::string& name : list_folder(device.hwmon())) {
      if (name == "name" || name.starts_with("power1") || name.starts_with("freq") ||
          name.starts_with("temp"))
        copy(device.hwmon() + "/" + name);
    }
  }
  const std::string nodes = kfd_folder(root) + "/topology/nodes";
  for (const std::string& node : list_folder(nodes)) copy(fmt::format("{}/{}/properties", nodes, node), true);
  return files;
}

}  // namespace

Result<void> prepare_bundle_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return fail("--bundle: cannot make '{}': {}", folder, error.message());
  if (!list_folder(folder).empty()) return fail("--bundle: '{}' is not empty; name a new folder", folder);
  return {};
}

Result<void> save_bundle(const std::string& folder, const SourceOptions& options,
                         const Examination& examination, const std::string& findings_json) {
  utsname system{};
  uname(&system);
  Files files{{"doctor.json", without_serials(findings_json)},
              {"kernel.txt", fmt::format("{} {} {}\n", system.sysname, system.release, system.machine)}};
  add_amd_smi_outputs(options, files);
  const auto from_sysfs = std::make_shared<Files>();
  const auto read =
      Lane(options.query_timeout)
          .run([from_sysfs, root = options.sysfs_root] { *from_sysfs = sysfs_files(root); }, PollFlag());
  if (read) files.merge(*from_sysfs);
  if (!read) files["sys.err"] = read.error().message + '\n';

  const std::set<std::string> ids = known_ids(examination);
  for (auto& [name, content] : files) {
    if (!name.ends_with("/gpu_metrics")) content = without_ids(content, ids);
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    if (!(std::ofstream(path, std::ios::binary) << content << std::flush))
      return fail("cannot write '{}': {}", path.string(), errno_text());
  }
  return {};
}

}  // namespace wattlap
