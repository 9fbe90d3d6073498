#include "device/amdgpu/metrics_table.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/file.hpp"
#include "device/amdgpu/device_files.hpp"
#include "support/real_data.hpp"

namespace wattlap::amdgpu {
namespace {

using Verdict = MetricsTable::Verdict;

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

void append(std::string& bytes, std::uint64_t value, std::size_t width) {
  bytes.append(reinterpret_cast<const char*>(&value), width);
}

/// A table of version 1.9 in which each value is its own offset.
std::string self_describing(const std::vector<std::uint32_t>& descriptors) {
  std::string bytes("\0\0\1\x09", 4);
  append(bytes, descriptors.size(), 4);
  for (const std::uint32_t descriptor : descriptors) {
    append(bytes, descriptor, 8);
    for (std::uint32_t left = descriptor & 0x3FFU; left > 0; --left)
      append(bytes, bytes.size(), 1U << ((descriptor >> 20U & 0xFU) / 2));
  }
  bytes[0] = static_cast<char>(bytes.size() & 0xFFU);
  bytes[1] = static_cast<char>(bytes.size() >> 8U);
  return bytes;
}

/// The descriptors of the first layout that MI300 and MI350 cards have.
std::string mi300_table() {
  return self_describing({0x02200001, 0x02200401, 0x02200801, 0x03200c01, 0x0a201001, 0x0a201401, 0x08601801,
                          0x00601c01, 0x04602001, 0x00402401, 0x00402801, 0x00402c01, 0x00403001, 0x00403401,
                          0x00403801, 0x00403c01, 0x00204001, 0x07204401, 0x00204801, 0x06204c01, 0x0a405001,
                          0x0a405401, 0x0a605801, 0x08605c01, 0x00606001, 0x00606401, 0x00606801, 0x00406c01,
                          0x00407001, 0x09607408, 0x09607808, 0x00207c08, 0x05608001, 0x01208408, 0x01208804,
                          0x01208c04, 0x01209004, 0x01209401, 0x00409c01, 0x0a40a008, 0x0a20a428, 0x0a20a804,
                          0x0a60ac08, 0x0060b008, 0x0060b408, 0x0060b808, 0x0060bc08});
}

TEST(MetricsTable, Walks19ToTheOffsetsOfTheKernelsLayout) {
  const std::string bytes = mi300_table();
  MetricsTable table;
  ASSERT_EQ(bytes.size(), 1150U);
  ASSERT_EQ(table.decode(bytes_of(bytes)), Verdict::good);
  for (const auto& [metric, offset] :
       std::map<TableField, std::uint64_t>{{TableField::hotspot_c, 16},
                                           {TableField::power_w, 46},
                                           {TableField::energy, 92},
                                           {TableField::ticks, 124},
                                           {TableField::power_ticks, 148},
                                           {TableField::hbm_thermal_ticks, 184},
                                           {TableField::pcie_replays, 320},
                                           {TableField::firmware_time, 544},
                                           {TableField::mclk_mhz, 632}}) {
    EXPECT_EQ(table.get(metric), offset);
  }
  EXPECT_EQ(table.get(TableField::gfxclk_mhz, 7), 574U);
  EXPECT_EQ(table.get(TableField::gfxclk_mhz, 8), std::nullopt);
}

TEST(MetricsTable, TakesWidthsFromTheDescriptorsAndSkipsUnknownIds) {
  // Twelve temperatures of an unknown id come before the power, and the ticks have 64 bits.
  const std::string bytes = self_describing({0x0220C80C, 0x03200c01, 0x00602401});
  MetricsTable table;
  ASSERT_EQ(table.decode(bytes_of(bytes)), Verdict::good);
  EXPECT_EQ(table.get(TableField::power_w), 48U);
  EXPECT_EQ(table.place(TableField::ticks).width, 8);
  EXPECT_EQ(table.get(TableField::energy), std::nullopt);
}

TEST(MetricsTable, RefusesWhatDoesNotAddUp) {
  const auto verdict = [](const std::string& bytes) { return MetricsTable().decode(bytes_of(bytes)); };
  const auto fixed = [](const std::string& header, std::size_t size) {
    return header + std::string(size - 4, '\xFF');
  };
  EXPECT_EQ(verdict(fixed("\x20\x0F\1\x08", 3872)), Verdict::good);
  EXPECT_EQ(verdict(""), Verdict::too_short);
  EXPECT_EQ(verdict(fixed("\x20\x0F\1\x08", 3871)), Verdict::too_short);
  EXPECT_EQ(verdict(fixed({0x78, 0, 1, 8}, 4096)), Verdict::wrong_size);
  EXPECT_EQ(verdict(fixed("\xFF\xFF\1\x09", 4096)), Verdict::wrong_size);
  EXPECT_EQ(verdict(fixed({0x78, 0, 2, 1}, 120)), Verdict::unknown_version);
  std::string one_too_many = mi300_table();
  ++one_too_many[4];
  EXPECT_EQ(verdict(one_too_many), Verdict::inconsistent);
}

TEST(MetricsTable, NoDamageMakesAFieldLieOutsideTheTable) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = mi300_table();
    for (int damage = 0; damage < 3; ++damage) bytes[random() % bytes.size()] = static_cast<char>(random());
    MetricsTable table;
    table.decode(bytes_of(bytes));
    for (std::size_t metric = 0; metric < kMetricCount; ++metric) {
      const Place& place = table.place(static_cast<TableField>(metric));
      ASSERT_LE(place.offset + place.width * place.count, 1150);
    }
  }
}

TEST(MetricsTable, EveryRealDumpReadsAsTheKernelsStructsDo) {
  if (!exists(real_data("amdgpu"))) GTEST_SKIP() << "no real captures; set WATTLAP_REAL_DATA";
  const auto all = nlohmann::json::parse(*read_file(real_data("amdgpu") / "expected.json"));
  int decoded = 0;
  for (const auto& [name, expected] : all.items()) {
    SCOPED_TRACE(name);
    const std::string bytes = *read_file(real_data("amdgpu") / name);
    MetricsTable table;
    const bool is_apu = expected["format_revision"] != 1;
    ASSERT_EQ(table.decode(bytes_of(bytes)), is_apu ? Verdict::unknown_version : Verdict::good);
    if (is_apu) continue;
    ++decoded;
    for (const auto& [metric, field] :
         std::map<TableField, const char*>{{TableField::hotspot_c, "temperature_hotspot"},
                                           {TableField::mem_c, "temperature_mem"},
                                           {TableField::power_w, "average_socket_power"},
                                           {TableField::gfx_busy_percent, "average_gfx_activity"},
                                           {TableField::mem_busy_percent, "average_umc_activity"},
                                           {TableField::energy, "energy_accumulator"},
                                           {TableField::system_clock_ns, "system_clock_counter"},
                                           {TableField::gfxclk_mhz, "current_gfxclk"},
                                           {TableField::mclk_mhz, "current_uclk"},
                                           {TableField::firmware_time, "firmware_timestamp"}}) {
      EXPECT_EQ(table.get(metric).value_or(UINT64_MAX), expected[field].get<std::uint64_t>()) << field;
    }
    EXPECT_EQ(table.get(TableField::ticks), std::nullopt);
  }
  EXPECT_EQ(decoded, 5);
}

TEST(ClockRange, ComesFromTheLimitInForceAndTheOuterRows) {
  using Range = std::pair<std::optional<double>, std::optional<double>>;
  const char* overdrive = "OD_SCLK:\n0: 800Mhz\n1: 1500Mhz\nOD_MCLK:\n0: 900Mhz\n1: 1300Mhz\n";
  EXPECT_EQ(parse_clock_range(overdrive, "0: 500Mhz\n1: 1400Mhz *\n2: 2100Mhz\n"), Range(500, 1500));
  EXPECT_EQ(parse_clock_range("", "S: 95Mhz *\n1: 500Mhz \n2: 2100Mhz \n"), Range(500, 2100));
  EXPECT_EQ(parse_clock_range("", "0: 500Mhz\n1: 31Mhz *\n2: 2219Mhz\n"), Range(500, 2219));
  EXPECT_EQ(parse_clock_range("OD_SCLK_OFFSET:\n0Mhz\nOD_MCLK:\n0: 97Mhz\n1: 1259MHz\n", "unavailable"),
            Range());
}

}  // namespace
}  // namespace wattlap::amdgpu
