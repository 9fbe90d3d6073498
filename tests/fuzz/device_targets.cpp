#include <cmath>

#include "cpu/core_counters.hpp"
#include "cpu/rapl.hpp"
#include "cpu/topology.hpp"
#include "device/amdgpu/device_files.hpp"
#include "device/amdgpu/metrics_table.hpp"
#include "device/amdsmi/health_output.hpp"
#include "device/amdsmi/limits_output.hpp"
#include "device/kfd.hpp"
#include "device/selection.hpp"
#include "targets.hpp"

namespace wattlap::fuzz {
namespace {

void require_sound(const CardSample& sample) {
  require(!sample.power_w || (std::isfinite(*sample.power_w) && *sample.power_w > 0),
          "power is above 0, or unread");
  for (const auto& share : {sample.gpu_busy_fraction, sample.vram_fraction})
    require(!share || (*share >= 0 && *share <= 1), "a share is from 0 to 1");
}

}  // namespace

void amd_smi(std::string_view bytes) {
  using namespace amdsmi;
  for (const MetricEntry& entry : parse_metric(bytes).value_or(Output<MetricEntry>{}).entries)
    require_sound(entry.sample);
  parse_list(bytes);
  parse_static(bytes);
  parse_process(bytes);
  parse_health(bytes);
  parse_links(bytes);
  parse_limits(bytes);
  error_sentence(bytes);
  change_sentence(bytes, bytes);
}

void gpu_metrics(std::string_view bytes) {
  using namespace amdgpu;
  MetricsTable table;
  if (table.decode(std::as_bytes(std::span(bytes.substr(0, kLargestTable)))) != MetricsTable::Verdict::good)
    return;
  for (std::size_t number = 0; number < kMetricCount; ++number) {
    const auto metric = static_cast<TableField>(number);
    for (std::size_t index = 0; index <= table.place(metric).count; ++index) table.get(metric, index);
  }
}

void sysfs_text(std::string_view bytes) {
  const std::string root = one_card_tree();
  for (const char* name :
       {"uevent", "unique_id", "product_name", "pp_dpm_sclk", "pp_dpm_mclk", "pp_od_clk_voltage",
        "gpu_busy_percent", "mem_info_vram_used", "ras/umc_err_count", "hwmon/hwmon0/power1_input",
        "hwmon/hwmon0/power1_cap", "hwmon/hwmon0/freq1_input"}) {
    scratch_file(std::string("sys/class/drm/card0/device/") + name, bytes);
  }
  for (const char* name :
       {"class/kfd/kfd/topology/nodes/1/properties", "class/kfd/kfd/topology/nodes/1/gpu_id",
        "class/powercap/intel-rapl:0/energy_uj", "class/powercap/intel-rapl:0/max_energy_range_uj",
        "devices/system/cpu/cpu0/cache/index0/size"}) {
    scratch_file(std::string("sys/") + name, bytes);
  }
  scratch_file("sys/class/drm/card0/device/mem_info_vram_total", "1000\n");
  scratch_file("sys/class/powercap/intel-rapl:0/name", "package-0\n");
  scratch_file("sys/devices/system/cpu/cpu0/cache/index0/level", "1\n");

  const amdgpu::DeviceFiles files(root + "/class/drm/card0/device");
  files.identity();
  files.read_errors();
  if (CardSample sample; files.sample_hwmon(files.read_slowly(), sample)) require_sound(sample);
  read_kfd_nodes(root);
  Rapl::open(root).map([](Rapl rapl) { return rapl.read(Clock::now()); });
  Topology::read(root);
  busy_ticks_in(bytes);
  CardList::parse(bytes);
}

}  // namespace wattlap::fuzz
