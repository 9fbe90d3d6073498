#include "gpu_metrics.hpp"

#include <cmath>
#include <cstring>
#include <ctime>
#include <vector>

#include "faults.hpp"

namespace sim {
namespace {

constexpr std::uint64_t kAllOnes = UINT64_MAX;

/// What the firmware has to tell, before any version lays it out.
struct Readings {
  std::uint64_t hotspot, memory_heat, watts, busy, memory_busy, energy, system_clock, firmware_clock;
  std::uint64_t ticks, power_ticks, heat_ticks, no_ticks, pcie_megabits, replays, memory_clock;
  std::uint64_t pcie_lanes, pcie_speed;
  std::array<std::uint64_t, 8> clocks, xcd_busy, links;
};

Readings readings_of(const Node& node, const Device& device) {
  const Card& card = node.card(device.card);
  const CardType& type = node.type();
  const DieClocks& die = card.die(device.die(node));
  const auto rounded = [](double value) { return static_cast<std::uint64_t>(std::llround(value)); };
  const auto ticks = [&](std::uint64_t count) { return type.has_throttle_counters ? count : kAllOnes; };
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  Readings readings{.hotspot = rounded(card.shown_hotspot_c()),
                    .memory_heat = rounded(card.shown_memory_c()),
                    .watts = device.part == 0 ? rounded(card.shown_power_w()) : 0,
                    .busy = rounded(100 * card.busy),
                    .memory_busy = rounded(40 * card.busy),
                    .energy = device.part == 0 ? rounded(card.firmware.energy_j * 65536) : 0,
                    .system_clock = static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000U +
                                    static_cast<std::uint64_t>(now.tv_nsec),
                    .firmware_clock = card.firmware.ticks * 100'000,
                    .ticks = ticks(card.firmware.ticks),
                    .power_ticks = ticks(card.firmware.power_limited_ticks),
                    .heat_ticks = ticks(card.firmware.heat_limited_ticks),
                    .no_ticks = ticks(0),
                    .pcie_megabits = rounded(card.pcie_megabits()),
                    .replays = card.health.pcie_replays,
                    .memory_clock = rounded(die.mclk_mhz),
                    .pcie_lanes = card.health.pcie_lanes,
                    .pcie_speed = rounded(10 * card.health.pcie_gigatransfers())};
  for (std::size_t slot = 0; slot < kXgmiSlots; ++slot) {
    const LinkState state = card.health.xgmi_link(slot, device.die(node));
    readings.links.at(slot) = state == LinkState::disabled ? kAllOnes : static_cast<std::uint64_t>(state);
  }
  for (int xcd = 0; xcd < 8; ++xcd) {
    readings.clocks.at(static_cast<std::size_t>(xcd)) =
        xcd < type.xcds ? rounded(node.xcd_clock_mhz(die, xcd)) : kAllOnes;
    readings.xcd_busy.at(static_cast<std::size_t>(xcd)) =
        xcd < type.xcds ? rounded(node.xcd_busy_percent(card, xcd)) : kAllOnes;
  }
  // As if the layout had changed under the same version, so that a reader finds another field in each place.
  const auto has = [&](FaultKind kind) { return card_has(node, device.card, kind); };
  if (has(FaultKind::moved_power)) readings.watts = readings.pcie_speed;
  if (has(FaultKind::moved_clock)) readings.clocks.fill(readings.memory_clock);
  if (has(FaultKind::moved_ticks)) std::swap(readings.power_ticks, readings.heat_ticks);
  if (has(FaultKind::moved_energy)) readings.energy = readings.firmware_clock;
  if (has(FaultKind::unread)) std::memset(&readings, 0xFF, sizeof readings);
  return readings;
}

/// Lays fields down one after another, as a C compiler would. What is skipped stays all ones.
class Struct {
 public:
  explicit Struct(int revision) { u16(0).u8(1).u8(static_cast<std::uint64_t>(revision)); }

  Struct& u8(std::uint64_t value) { return put(value, 1); }
  Struct& u16(std::uint64_t value) { return put(value, 2); }
  Struct& u32(std::uint64_t value) { return put(value, 4); }
  Struct& u64(std::uint64_t value) { return put(value, 8); }
  Struct& skip(std::size_t count, std::size_t width) {
    while (count-- > 0) put(kAllOnes, width);
    return *this;
  }
  Struct& skip_to(std::size_t offset) {
    bytes_.resize(offset, '\xFF');
    return *this;
  }
  Struct& packed(std::uint64_t value, std::size_t width) {
    bytes_.append(reinterpret_cast<const char*>(&value), width);
    return *this;
  }

  std::string finish(std::size_t size = 0) {
    if (size > 0) bytes_.resize(size, '\xFF');
    const auto stated = static_cast<std::uint16_t>(bytes_.size());
    std::memcpy(bytes_.data(), &stated, sizeof stated);
    return bytes_;
  }

 private:
  Struct& put(std::uint64_t value, std::size_t width) {
    bytes_.resize((bytes_.size() + width - 1) / width * width, '\xFF');
    return packed(value, width);
  }

  std::string bytes_;
};

std::string version_1_3(const Readings& r) {
  Struct table(3);
  table.skip(1, 2).u16(r.hotspot).u16(r.memory_heat).skip(3, 2);  // Edge; then three regulators.
  table.u16(r.busy).u16(r.memory_busy).skip(1, 2).u16(r.watts).u64(r.energy).u64(r.system_clock);
  table.skip(7, 2).u16(r.clocks[0]).skip(1, 2).u16(r.memory_clock).skip(4, 2);  // Mean clocks, then current
                                                                                // ones.
  table.u32(0).skip(1, 2).u16(r.pcie_lanes).u16(r.pcie_speed);                  // Throttle bits, fan, link.
  table.skip(1, 2).skip(2, 4).skip(4, 2).u64(r.firmware_clock);                 // Padding, sums, HBM.
  return table.finish(120);
}

/// A record for each partition, which opens with its own XCDs' busy percentages.
void add_partitions(Struct& table, int revision, const Readings& r, std::size_t partitions) {
  constexpr std::array<std::size_t, 3> kStrides{168, 232, 440};
  const std::size_t stride = kStrides.at(static_cast<std::size_t>(revision - 6));
  const std::size_t xcds_each = r.xcd_busy.size() / partitions;
  table.u16(partitions);
  for (std::size_t xcd = 0; xcd < r.xcd_busy.size(); ++xcd) {
    if (xcd % xcds_each == 0) table.skip_to((revision == 6 ? 312 : 344) + xcd / xcds_each * stride);
    table.u32(r.xcd_busy.at(xcd));
  }
}

std::string version_1_4_to_1_8(int revision, const Readings& r, int partitions) {
  Struct table(revision);
  table.u16(r.hotspot).u16(r.memory_heat).skip(1, 2).u16(r.watts).u16(r.busy).u16(r.memory_busy);
  if (revision <= 5) table.skip(revision == 5 ? 36 : 4, 2);  // Video and JPEG engines.
  if (revision >= 7) table.skip(1, 8);                       // The memory's top bandwidth.
  table.u64(r.energy).u64(r.system_clock);
  if (revision <= 5) table.u32(0);  // Throttle bits, which these versions never set.
  if (revision >= 6)
    table.u32(r.ticks).u32(r.no_ticks).u32(r.power_ticks).u32(r.heat_ticks).u32(r.no_ticks).u32(r.no_ticks);
  table.u32(0).u16(r.pcie_lanes).u16(r.pcie_speed);  // Clock locks, PCIe.
  table.skip(2, 2).skip(2, 4);                       // XGMI's width and speed, activity sums.
  table.skip(1, 8).u64(r.pcie_megabits).u64(0).u64(r.replays).u64(0);
  if (revision >= 5) table.skip(2, 4);  // PCIe NAKs.
  table.skip(16, 8);                    // XGMI traffic.
  if (revision >= 7) {
    for (const std::uint64_t link : r.links) table.u16(link);
    table.skip(1, 2);  // Padding.
  }
  table.u64(r.firmware_clock);
  for (const std::uint64_t clock : r.clocks) table.u16(clock);
  table.skip(12, 2).u16(r.memory_clock);
  if (revision >= 6) add_partitions(table, revision, r, static_cast<std::size_t>(partitions));
  constexpr std::array<std::size_t, 5> kSizes{288, 360, 1664, 2208, 3872};
  return table.finish(kSizes.at(static_cast<std::size_t>(revision - 4)));
}

std::string version_1_9(const Readings& r) {
  struct Attribute {
    std::uint64_t id;
    std::size_t width;
    std::vector<std::uint64_t> values;
  };
  // Some that wattlap has no use for stand between, and the last has an id that it cannot know.
  const std::vector<Attribute> attributes{{0, 2, {r.hotspot}},
                                          {1, 2, {r.memory_heat}},
                                          {2, 2, {kAllOnes}},
                                          {3, 2, {r.watts}},
                                          {4, 2, {r.busy}},
                                          {5, 2, {r.memory_busy}},
                                          {6, 8, {8000}},
                                          {7, 8, {r.energy}},
                                          {8, 8, {r.system_clock}},
                                          {9, 4, {r.ticks}},
                                          {10, 4, {r.no_ticks}},
                                          {11, 4, {r.power_ticks}},
                                          {12, 4, {r.heat_ticks}},
                                          {13, 4, {r.no_ticks}},
                                          {14, 4, {r.no_ticks}},
                                          {16, 2, {r.pcie_lanes}},
                                          {17, 2, {r.pcie_speed}},
                                          {23, 8, {r.pcie_megabits}},
                                          {25, 8, {r.replays}},
                                          {29, 8, std::vector(8, kAllOnes)},
                                          {31, 2, {r.links.begin(), r.links.end()}},
                                          {32, 8, {r.firmware_clock}},
                                          {33, 2, {r.clocks.begin(), r.clocks.end()}},
                                          {37, 2, {r.memory_clock}},
                                          {40, 4, {r.xcd_busy.begin(), r.xcd_busy.end()}},
                                          {61, 1, {1, 2, 3}}};
  Struct table(9);
  table.u32(attributes.size());
  for (const Attribute& attribute : attributes) {
    const auto type = static_cast<std::uint64_t>(2 * std::log2(attribute.width));
    table.packed(attribute.values.size() | attribute.id << 10U | type << 20U, 8);
    for (const std::uint64_t value : attribute.values) table.packed(value, attribute.width);
  }
  return table.finish();
}

}  // namespace

std::string gpu_metrics_table(const Node& node, const Device& device) {
  const Readings readings = readings_of(node, device);
  std::string table;
  if (node.table_revision == 3) {
    table = version_1_3(readings);
  } else {
    table = node.table_revision == 9 ? version_1_9(readings)
                                     : version_1_4_to_1_8(node.table_revision, readings, node.partitions);
  }
  if (card_has(node, device.card, FaultKind::bad_table)) table[1] = '\x7F';
  if (card_has(node, device.card, FaultKind::new_table)) table[3] = 10;
  return table;
}

}  // namespace sim
