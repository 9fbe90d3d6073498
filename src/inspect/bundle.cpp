#include "inspect/bundle.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/capture.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "device/amdgpu/attribute.hpp"
#include "device/amdgpu/device_files.hpp"
#include "device/amdsmi/program.hpp"
#include "device/kfd.hpp"
#include "device/lane.hpp"

namespace wattlap {
namespace {

using Files = std::map<std::string, std::string>;

constexpr std::array kSerialWords{"serial", "uuid", "cuid", "fru_id", "unique_id", "hive_id"};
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
constexpr std::size_t kShortestId = 8;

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

/// In lower case and without "GPU-" or "MIG-". AMD's also in decimal, as the kernel's topology gives it.
std::set<std::string> known_ids(const Examination& examination) {
  std::set<std::string> ids;
  const auto add = [&](const std::string& name) {
    std::string id = to_lower(name);
    if (id.starts_with("gpu-") || id.starts_with("mig-")) id.erase(0, 4);
    // A placeholder, which is mostly zeros, would match ordinary numbers.
    if (id.size() - std::min(id.find_first_not_of('0'), id.size()) < kShortestId) return;
    if (const auto number = parse_integer<std::uint64_t>(id, 16)) ids.insert(std::to_string(*number));
    ids.insert(std::move(id));
  };
  for (const SourceFindings& source : examination.sources) {
    for (const CardFindings& each : source.cards) {
      for (const Partition& partition : each.card.partitions) {
        add(partition.uuid.value_or(""));
        add(partition.runtime_uuid.value_or(""));
        std::for_each(partition.instance_uuids.begin(), partition.instance_uuids.end(), add);
      }
    }
  }
  return ids;
}

/// How long the id is that starts at `at`, or 0. A mask may give only the start of a "GPU-..." name.
std::size_t id_length(std::string_view lower, std::size_t at, const std::set<std::string>& ids) {
  const std::string_view rest = lower.substr(at);
  if (lower.substr(0, at).ends_with("gpu-") || lower.substr(0, at).ends_with("mig-")) {
    const std::size_t length = std::min(rest.find_first_not_of("0123456789abcdef-"), rest.size());
    const bool is_word = length < rest.size() && rest[length] >= 'a' && rest[length] <= 'z';
    if (length >= kShortestId || (length > 0 && !is_word)) return length;
  }
  const auto id =
      std::find_if(ids.begin(), ids.end(), [&](const std::string& each) { return rest.starts_with(each); });
  return id == ids.end() ? 0 : id->size();
}

/// For the ids that no key announces, such as those that a message quotes from a mask.
std::string without_ids(std::string_view text, const std::set<std::string>& ids) {
  const std::string lower = to_lower(text);
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = id_length(lower, at, ids);
    if (length == 0) {
      kept += text[at++];
      continue;
    }
    // A number stays one, so that JSON stays valid.
    const bool is_number = !kept.ends_with('-') && lower.find_first_not_of("0123456789", at) >= at + length;
    kept += is_number ? "0" : "removed";
    at += length;
  }
  return kept;
}

}  // namespace

std::string without_serials(std::string_view text) {
  const std::string lower = to_lower(text);
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    const bool at_word = std::any_of(kSerialWords.begin(), kSerialWords.end(), [&](std::string_view word) {
      return std::string_view(lower).substr(at).starts_with(word);
    });
    if (!at_word) {
      kept += text[at++];
      continue;
    }
    // The rest of the key, then what parts it from its value, then the value.
    const std::size_t key_end =
        std::min(lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at), text.size());
    const std::size_t start = std::min(text.find_first_not_of("\":= \t", key_end), text.size());
    const bool quoted = start > key_end + 1 && text[start - 1] == '"';
    const std::size_t end = std::min(text.find_first_of(quoted ? "\"\n" : ",}\n", start), text.size());
    kept.append(text.substr(at, start - at)).append(quoted ? "removed" : "0");
    at = end;
  }
  return kept;
}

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
