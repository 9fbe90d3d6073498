#include "device/amdsmi/output.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "device/amdsmi/field.hpp"

namespace wattlap::amdsmi {
namespace {

constexpr std::array<const char*, kAmdCauses> kLimitedTickKeys{
    "ppt_accumulated", "prochot_accumulated", "socket_thermal_accumulated", "vr_thermal_accumulated",
    "hbm_thermal_accumulated"};

std::optional<double> fraction_of(std::optional<double> part, std::optional<double> whole) {
  if (!part || !whole || *whole <= 0 || *part < 0 || *part > *whole) return std::nullopt;
  return *part / *whole;
}

std::optional<double> current_mhz(const Field& clock) {
  return sensor(clock["clk"].or_else(clock["cur_clk"]).in("MHz"));
}

GraphicsClocks read_graphics_clocks(const Field& block) {
  GraphicsClocks clocks;
  block.for_each_member([&](std::string_view key, const Field& die) {
    const bool is_die = key == "gfx" || (key.starts_with("gfx_") && parse_integer<int>(key.substr(4)));
    if (const auto now = is_die ? current_mhz(die) : std::nullopt) {
      clocks.add_die(*now, sensor(die["min_clk"].in("MHz")), positive(die["max_clk"].in("MHz")));
    }
  });
  return clocks;
}

Counters read_counters(const Field& entry) {
  Counters counters;
  const Field throttle = entry["throttle"].or_else(entry["violation"]);
  counters.ticks = throttle["accumulation_counter"].counter();
  counters.usual_ticks_per_sec = kAmdTicksPerSec;
  for (std::size_t cause = 0; cause < kLimitedTickKeys.size(); ++cause) {
    counters.limited_ticks[cause] = throttle[kLimitedTickKeys[cause]].counter();
  }
  // Radeon cards print 0 J at any load. The upper limit is centuries of running, and keeps out all ones.
  constexpr double kMostJoules = 1e13;
  if (const auto joules = entry["energy"]["total_energy_consumption"].in("J");
      joules > 0.0 && joules < kMostJoules) {
    counters.energy_uj = static_cast<std::uint64_t>(std::round(*joules * 1e6));
  }
  return counters;
}

MetricEntry read_metric_entry(int number, const Field& entry) {
  const Field power = entry["power"];
  const Field clock = entry["clock"];
  const Field usage = entry["usage"];
  const Field memory = entry["mem_usage"];
  const auto scaled = [](std::optional<double> value, double factor) {
    return value >= 0.0 && *value < std::numeric_limits<std::uint32_t>::max() ? std::optional(*value * factor)
                                                                              : std::nullopt;
  };
  const Field ecc = entry["ecc"];
  return {
      {.gpu = number,
       .power_w = positive(power["socket_power"].or_else(power["current_power"]).in("W")),
       .sclk = read_graphics_clocks(clock),
       .mclk_mhz = current_mhz(clock["mem_0"].or_else(clock["mem"])),
       .gpu_busy_fraction = fraction_of(usage["gfx_activity"].or_else(usage["gfx_usage"]).in("%"), 100),
       .mem_busy_fraction = fraction_of(usage["umc_activity"].or_else(usage["mem_usage"]).in("%"), 100),
       .vram_fraction = fraction_of(memory["used_vram"].in("MB"), memory["total_vram"].in("MB")),
       .vram_bytes = scaled(memory["used_vram"].in("MB"), 1 << 20),  // Its "MB" are MiB.
       .hotspot_c = positive(entry["temperature"]["hotspot"].in("C")),
       .mem_c = positive(entry["temperature"]["mem"].in("C")),
       .pcie_bytes_per_sec = scaled(entry["pcie"]["bandwidth"].in("Mb/s"), kBytesPerMegabit)},
      read_counters(entry),
      {.ecc_correctable = ecc["total_correctable_count"].or_else(ecc["total_correctable"]).counter(),
       .ecc_uncorrectable = ecc["total_uncorrectable_count"].or_else(ecc["total_uncorrectable"]).counter(),
       .pcie_replays = entry["pcie"]["replay_count"].counter()}};
}

ProcessEntry read_process_entry(int number, const Field& entry) {
  std::vector<ProcessUse> processes;
  // An idle card still has one item, which is a sentence. Some versions list a job on cards that it never
  // used.
  const bool listed = entry["process_list"].for_each_item([&](const Field& item) {
    const Field info = item["process_info"];
    const auto pid = info["pid"].counter();
    const auto bytes = info["memory_usage"]["vram_mem"].counter();
    if (pid > 0U && pid < std::uint64_t{std::numeric_limits<int>::max()} && bytes != 0U) {
      processes.push_back({static_cast<int>(*pid), info["name"].text(), bytes});
    }
  });
  return {number, listed ? std::optional(processes) : std::nullopt};
}

/// The masks know a card by its serial, of which amd-smi's own UUID holds the first 2 and last 14 digits.
std::optional<std::string> runtime_uuid_from(std::optional<std::string> uuid) {
  if (!uuid) return std::nullopt;
  std::erase(*uuid, '-');
  if (uuid->size() != 32) return std::nullopt;
  return "GPU-" + uuid->substr(0, 2) + uuid->substr(18);
}

IdentityEntry read_list_entry(int number, const Field& entry) {
  const auto stated_runtime_uuid = entry["hip_uuid"].text();
  return {.partition = {.number = number,
                        .address = PciAddress::parse(entry["bdf"].text().value_or("")),
                        .uuid = entry["uuid"].text(),
                        .runtime_uuid = stated_runtime_uuid ? stated_runtime_uuid
                                                            : runtime_uuid_from(entry["uuid"].text()),
                        .runtime_order = entry["node_id"].or_else(entry["hip_id"]).index()},
          .partition_id = entry["partition_id"].index()};
}

IdentityEntry read_static_entry(int number, const Field& entry) {
  const auto serial = entry["asic"]["asic_serial"].text();
  return {.partition = {.number = number,
                        .address = PciAddress::parse(entry["bus"]["bdf"].text().value_or("")),
                        .runtime_uuid =
                            serial && serial->starts_with("0x")
                                ? std::optional(fmt::format("GPU-{:0>16}", to_lower(serial->substr(2))))
                                : std::nullopt},
          .name = entry["asic"]["market_name"].text(),
          .device_id = entry["asic"]["device_id"].text(),
          .power_cap_w = power_cap_in(entry["limit"])};
}

}  // namespace

Result<Output<MetricEntry>> parse_metric(std::string_view text) {
  return parse_entries(text, read_metric_entry);
}

Result<Output<IdentityEntry>> parse_list(std::string_view text) {
  return parse_entries(text, read_list_entry);
}

Result<Output<IdentityEntry>> parse_static(std::string_view text) {
  return parse_entries(text, read_static_entry);
}

Result<Output<ProcessEntry>> parse_process(std::string_view text) {
  return parse_entries(text, read_process_entry);
}

}  // namespace wattlap::amdsmi
