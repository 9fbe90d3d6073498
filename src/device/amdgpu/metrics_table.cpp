#include "device/amdgpu/metrics_table.hpp"

#include <bit>
#include <cstring>

namespace wattlap::amdgpu {
namespace {

static_assert(std::endian::native == std::endian::little, "the table is read as it lies");

constexpr std::size_t kHeaderBytes = 4;
constexpr unsigned kFirstFixedRevision = 3;
constexpr unsigned kSelfDescribingRevision = 9;
constexpr std::size_t kFixedRevisions = kSelfDescribingRevision - kFirstFixedRevision;
constexpr std::array<std::uint16_t, kFixedRevisions> kFixedSizes{120, 288, 360, 1664, 2208, 3872};

struct FieldRow {
  TableField metric;
  std::uint16_t width;
  std::array<std::uint16_t, kFixedRevisions> offsets;  ///< 0 where a version lacks it.
  unsigned id;                                         ///< In 1.9.
};

// clang-format off
constexpr std::array<FieldRow, kMetricCount> kFieldRows{{
    //                           width   1.3  1.4  1.5  1.6  1.7  1.8   1.9
    {TableField::hotspot_c,             2, {   6,   4,   4,   4,   4,   4},  0},
    {TableField::mem_c,                 2, {   8,   6,   6,   6,   6,   6},  1},
    {TableField::power_w,               2, {  22,  10,  10,  10,  10,  10},  3},
    {TableField::gfx_busy_percent,      2, {  16,  12,  12,  12,  12,  12},  4},
    {TableField::mem_busy_percent,      2, {  18,  14,  14,  14,  14,  14},  5},
    {TableField::energy,                8, {  24,  24,  88,  16,  24,  24},  7},
    {TableField::system_clock_ns,       8, {  32,  32,  96,  24,  32,  32},  8},
    {TableField::ticks,                 4, {   0,   0,   0,  32,  40,  40},  9},
    {TableField::prochot_ticks,         4, {   0,   0,   0,  36,  44,  44}, 10},
    {TableField::power_ticks,           4, {   0,   0,   0,  40,  48,  48}, 11},
    {TableField::socket_thermal_ticks,  4, {   0,   0,   0,  44,  52,  52}, 12},
    {TableField::vr_thermal_ticks,      4, {   0,   0,   0,  48,  56,  56}, 13},
    {TableField::hbm_thermal_ticks,     4, {   0,   0,   0,  52,  60,  60}, 14},
    {TableField::pcie_megabits_per_sec, 8, {   0,  72, 136,  88,  96,  96}, 23},
    {TableField::pcie_replays,          8, {   0,  88, 152, 104, 112, 112}, 25},
    {TableField::firmware_time,         8, {  96, 232, 304, 256, 288, 288}, 32},
    {TableField::gfxclk_mhz,            2, {  54, 240, 312, 264, 296, 296}, 33},
    {TableField::pcie_lanes,            2, {  74,  48, 112,  60,  68,  68}, 16},
    {TableField::pcie_speed,            2, {  76,  50, 114,  62,  70,  70}, 17},
    {TableField::xgmi_link_up,          2, {   0,   0,   0,   0, 264, 264}, 31},
    {TableField::xcd_busy_percent,      4, {   0,   0,   0, 312, 344, 344}, 40},
    {TableField::mclk_mhz,              2, {  58, 280, 352, 304, 336, 336}, 37},
}};
// clang-format on

constexpr auto kFixedLayouts = [] {
  std::array<Layout, kFixedRevisions> layouts{};
  for (std::size_t revision = 0; revision < kFixedRevisions; ++revision) {
    for (const FieldRow& row : kFieldRows) {
      const bool has_eight = row.metric == TableField::gfxclk_mhz ||
                             row.metric == TableField::xcd_busy_percent ||
                             row.metric == TableField::xgmi_link_up;
      const std::uint16_t count = has_eight && revision > 0 ? 8 : 1;
      if (row.offsets[revision] != 0)
        layouts[revision][static_cast<std::size_t>(row.metric)] = {row.offsets[revision], row.width, count};
    }
  }
  return layouts;
}();

/// Later drivers append ids, and have renumbered those from 48, so none of those is used.
constexpr auto kMetricById = [] {
  std::array<std::size_t, 48> metrics{};
  metrics.fill(kMetricCount);
  for (const FieldRow& row : kFieldRows) metrics[row.id] = static_cast<std::size_t>(row.metric);
  return metrics;
}();

template <typename Integer>
Integer load(std::span<const std::byte> bytes, std::size_t offset) {
  Integer value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename Integer>
std::optional<std::uint64_t> unless_all_ones(std::span<const std::byte> bytes, std::size_t offset) {
  const auto value = load<Integer>(bytes, offset);
  if (value == static_cast<Integer>(-1)) return std::nullopt;
  return value;
}

}  // namespace

MetricsTable::Verdict MetricsTable::decode(std::span<const std::byte> bytes) {
  layout_ = {};
  if (bytes.size() < kHeaderBytes) return Verdict::too_short;
  const auto size = load<std::uint16_t>(bytes, 0);
  const unsigned revision = load<std::uint8_t>(bytes, 3);
  if (load<std::uint8_t>(bytes, 2) != 1 || revision < kFirstFixedRevision ||
      revision > kSelfDescribingRevision) {
    return Verdict::unknown_version;
  }
  const bool fixed = revision != kSelfDescribingRevision;
  if (fixed ? size != kFixedSizes[revision - kFirstFixedRevision] : size > kLargestTable)
    return Verdict::wrong_size;
  if (bytes.size() < size) return Verdict::too_short;
  bytes_ = bytes.first(size);
  if (fixed) {
    layout_ = kFixedLayouts[revision - kFirstFixedRevision];
    return Verdict::good;
  }
  const Verdict verdict = walk_descriptors();
  if (verdict != Verdict::good) layout_ = {};
  return verdict;
}

/// Each attribute is a descriptor followed at once by its values, with no padding. Widths and order
/// differ between chips under the one version number, so nothing is assumed of them.
MetricsTable::Verdict MetricsTable::walk_descriptors() {
  std::size_t offset = kHeaderBytes + sizeof(std::uint32_t);
  if (bytes_.size() < offset) return Verdict::inconsistent;
  for (auto left = load<std::uint32_t>(bytes_, kHeaderBytes); left > 0; --left) {
    if (offset + sizeof(std::uint64_t) > bytes_.size()) return Verdict::inconsistent;
    const auto descriptor = load<std::uint64_t>(bytes_, offset);
    offset += sizeof descriptor;
    const std::size_t count = descriptor & 0x3FFU;
    const std::size_t id = (descriptor >> 10U) & 0x3FFU;
    const std::size_t type = (descriptor >> 20U) & 0xFU;  // Unsigned then signed, for each of four widths.
    const std::size_t width = std::size_t{1} << (type / 2);
    if (type > 7 || offset + count * width > bytes_.size()) return Verdict::inconsistent;
    if (id < kMetricById.size() && kMetricById[id] != kMetricCount) {
      layout_[kMetricById[id]] = {static_cast<std::uint16_t>(offset), static_cast<std::uint16_t>(width),
                                  static_cast<std::uint16_t>(count)};
    }
    offset += count * width;
  }
  return Verdict::good;
}

std::optional<std::uint64_t> MetricsTable::get(TableField metric, std::size_t index) const {
  const Place& at = place(metric);
  if (index >= at.count) return std::nullopt;
  const std::size_t offset = at.offset + index * at.width;
  switch (at.width) {
    case 1:
      return unless_all_ones<std::uint8_t>(bytes_, offset);
    case 2:
      return unless_all_ones<std::uint16_t>(bytes_, offset);
    case 4:
      return unless_all_ones<std::uint32_t>(bytes_, offset);
    default:
      return unless_all_ones<std::uint64_t>(bytes_, offset);
  }
}

std::string_view describe(MetricsTable::Verdict verdict) {
  switch (verdict) {
    case MetricsTable::Verdict::unknown_version:
      return "is of an unknown version";
    case MetricsTable::Verdict::too_short:
      return "is cut short";
    case MetricsTable::Verdict::wrong_size:
      return "states a size that does not fit its version";
    case MetricsTable::Verdict::inconsistent:
      return "has descriptors that do not fit inside it";
    case MetricsTable::Verdict::good:
      break;
  }
  return "is good";
}

}  // namespace wattlap::amdgpu
