// What amd-smi printed on real cards, against values worked out independently.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/text.hpp"
#include "device/amdsmi/output.hpp"
#include "device/sockets.hpp"
#include "support/real_data.hpp"

namespace wattlap::amdsmi {
namespace {

using nlohmann::json;

class RealAmdSmi : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(real_data("amd-smi"))) GTEST_SKIP() << "no real captures; set WATTLAP_REAL_DATA";
  }

  static std::string capture(const std::string& name) {
    return read_file(real_data("amd-smi") / name).value();
  }
};

template <typename T = double>
std::optional<T> maybe(const json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

void expect_clocks(const GraphicsClocks& clocks, const json& expected) {
  int read = 0;
  int awake = 0;
  double sum = 0;
  std::optional<double> limit;
  for (std::size_t slot = 0; slot < expected["gfx_clk_mhz"].size(); ++slot) {
    const auto clock = maybe(expected["gfx_clk_mhz"][slot]);
    if (!clock) continue;
    ++read;
    if (const auto most = maybe(expected["gfx_max_clk_mhz"][slot]); most > 0.0) limit = most;
    if (clock < maybe(expected["gfx_min_clk_mhz"][slot])) continue;
    ++awake;
    sum += *clock;
  }
  EXPECT_EQ(clocks.dies_read, read);
  EXPECT_EQ(clocks.dies_awake, awake);
  EXPECT_EQ(clocks.awake_sum_mhz, sum);
  EXPECT_EQ(clocks.limit_mhz, limit);
  EXPECT_EQ(clocks.awake_mean_mhz(), awake == read ? maybe(expected["gfx_clk_mean_mhz"]) : std::nullopt);
}

void expect_document(const std::string& text, const json& gpus) {
  const auto output = parse_metric(text);
  ASSERT_TRUE(output) << output.error().message;
  ASSERT_EQ(output->entries.size(), gpus.size());
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const auto& [sample, counters, errors] = output->entries[index];
    const json& expected = gpus[index];
    const auto scaled = [&](const char* key, std::optional<double> divisor) {
      return maybe(expected[key]) ? std::optional(expected[key].get<double>() / *divisor) : std::nullopt;
    };
    EXPECT_EQ(sample.gpu, expected["gpu"]);
    EXPECT_EQ(sample.power_w, maybe(expected["socket_power_w"]));
    EXPECT_EQ(sample.mclk_mhz, maybe(expected["mem_clk_mhz"]));
    EXPECT_EQ(sample.hotspot_c, maybe(expected["hotspot_c"]));
    EXPECT_EQ(sample.gpu_busy_fraction, scaled("gfx_activity_pct", 100));
    EXPECT_EQ(sample.vram_fraction, scaled("vram_used_mib", maybe(expected["vram_total_mib"])));
    expect_clocks(sample.sclk, expected);
    EXPECT_EQ(counters.ticks, maybe<std::uint64_t>(expected["accumulation_counter"]));
    EXPECT_EQ(counters.limited_ticks[kPowerCause], maybe<std::uint64_t>(expected["ppt_accumulated"]));
    // A Radeon's 0 J means that it has no counter.
    EXPECT_EQ(counters.energy_uj.has_value(), maybe(expected["energy_j"]) > 0.0);
    EXPECT_NEAR(static_cast<double>(counters.energy_uj.value_or(0)) / 1e6,
                maybe(expected["energy_j"]).value_or(0), 1e-6);
  }
}

TEST_F(RealAmdSmi, EveryMetricCaptureReadsAsExpected) {
  const json all = json::parse(capture("expected.json"));
  std::size_t files = 0;
  for (const std::string& name : list_folder(real_data("amd-smi"))) {
    if (name.find("_metric-") == std::string::npos) continue;
    SCOPED_TRACE(name);
    ++files;
    const std::string text = capture(name);
    const json& expected = all.at(name);
    if (expected.contains("gpus")) {
      expect_document(text, expected["gpus"]);
      continue;
    }
    for (const json& sample : expected.at("samples")) {
      expect_document(text.substr(text.find(sample["time"].get<std::string>())), sample["gpus"]);
    }
  }
  EXPECT_EQ(files, all.size());
}

TEST_F(RealAmdSmi, ListsGiveAddressesUuidsAndTheRuntimesOrder) {
  const auto guest = parse_list(capture("mi300x-vf_26.2.2_list.json")).value().entries;
  ASSERT_EQ(guest.size(), 1U);
  EXPECT_EQ(guest[0].partition.address->text(), "0000:ff:00.0");
  EXPECT_EQ(guest[0].partition.uuid, "a0ff74b5-0000-1000-80b1-000000000001");

  const auto mixed = parse_list(capture("v620x2-r9700_26.2.2_list.json")).value().entries;
  ASSERT_EQ(group_into_cards(mixed, {}).size(), 3U);
  EXPECT_EQ(mixed[0].partition.runtime_order, 3);
  EXPECT_EQ(mixed[1].partition.runtime_order, 1);
  EXPECT_EQ(mixed[2].partition.runtime_order, 2);
  // The same card's serial, as `static` gives it.
  const auto r9700 = parse_static(capture("r9700_26.2.2_static-asic-bus-limit.json")).value().entries;
  EXPECT_EQ(mixed[2].partition.runtime_uuid, "GPU-a0b1000000000004");
  EXPECT_EQ(r9700.at(0).partition.runtime_uuid, "GPU-a0b1000000000004");
}

TEST_F(RealAmdSmi, StaticGivesNamesAddressesAndCaps) {
  struct Case {
    const char* file;
    std::size_t cards;
    std::optional<std::string> name;
    const char* first_address;
    double cap_w;
  };
  for (const Case& each : std::vector<Case>{
           {"mi300x-x8_26.2.2_static_root.json", 8, "AMD Instinct MI300X", "0000:1b:00.0", 750},
           {"mi300x-x8_26.2.2_static_permission-banner.txt", 8, std::nullopt, "0000:1b:00.0", 750},
           {"r9700_26.2.2_static-asic-bus-limit.json", 1, "AMD Radeon Graphics", "0000:47:00.0", 300},
           {"rx6600_rocm6.1-era_static-all.json", 1, "Navi 23 [Radeon RX 6600/6600 XT", "0000:0b:00.0",
            100}}) {
    SCOPED_TRACE(each.file);
    const auto output = parse_static(capture(each.file)).value();
    EXPECT_EQ(group_into_cards(output.entries, {}).size(), each.cards);
    EXPECT_EQ(output.entries.at(0).partition.address->text(), each.first_address);
    EXPECT_EQ(output.banner.starts_with("Permission needed"), !each.name);
    for (const IdentityEntry& entry : output.entries) {
      EXPECT_EQ(entry.name, each.name);
      EXPECT_EQ(entry.power_cap_w, each.cap_w);
    }
  }
}

TEST_F(RealAmdSmi, ProcessesAndErrorCounts) {
  const auto busy = parse_process(capture("r9700_26.2.2_process_one.json")).value().entries.at(0);
  const json info =
      json::parse(capture("r9700_26.2.2_process_one.json"))[0]["process_list"][0]["process_info"];
  ASSERT_EQ(busy.processes->size(), 1U);
  EXPECT_EQ(busy.processes->front().pid, info["pid"]);
  EXPECT_EQ(busy.processes->front().vram_bytes,
            info["memory_usage"]["vram_mem"]["value"].get<std::uint64_t>());
  EXPECT_TRUE(
      parse_process(capture("r9700_26.2.2_process_none.json")).value().entries.at(0).processes->empty());

  const MetricEntry idle = parse_metric(capture("mi300x-dpx_rocm7_metric-all.json")).value().entries.at(0);
  EXPECT_EQ(idle.errors.ecc_correctable, 0U);
  EXPECT_EQ(idle.errors.pcie_replays, 0U);
  EXPECT_EQ(idle.sample.mem_c, 36);
}

TEST_F(RealAmdSmi, TextThatIsNotJsonGivesNoCard) {
  EXPECT_FALSE(parse_list(capture("mi325x-vf_unknown_list-e.txt")));
  EXPECT_THAT(error_sentence(capture("r9700_26.2.2_error-unknown-flag.txt")),
              testing::StartsWith("Parameter '-j' is invalid."));
}

}  // namespace
}  // namespace wattlap::amdsmi
