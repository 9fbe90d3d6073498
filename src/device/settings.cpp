#include "device/settings.hpp"

#include "base/text.hpp"

namespace wattlap {
namespace {

std::string describe_limits(std::string_view clock, const ClockLimits& limits) {
  if (!limits.most_mhz) return fmt::format("no {} lock", clock);
  if (limits.least_mhz == limits.most_mhz)
    return fmt::format("a {} locked at {:g} MHz", clock, *limits.most_mhz);
  const std::string from = limits.least_mhz ? fmt::format(" (from {:g})", *limits.least_mhz) : "";
  return fmt::format("a {} limit of {:g} MHz{}", clock, *limits.most_mhz, from);
}

}  // namespace

Result<CardRef> CardRef::of(const Card& card) {
  if (!card.carrier().address)
    return fail("card {}: its PCI address is unread, and without that it is never changed", card.number());
  CardRef ref{card.number(), {*card.carrier().address}, card.carrier().uuid};
  for (const Partition& partition : card.partitions) {
    if (partition.address && !partition.address->same_slot(ref.dies.back()))
      ref.dies.push_back(*partition.address);
  }
  return ref;
}

bool CardRef::is(const PciAddress& address, const Partition& device) const {
  const bool other_uuid = address == dies.front() && uuid && device.uuid && uuid != device.uuid;
  return device.address == address && !other_uuid;
}

Settings overlaid(Settings base, const Settings& top) {
  for_each_setting(
      [](const char* /*name*/, auto& under, const auto& over) {
        if (over) under = over;
      },
      base, top);
  return base;
}

Settings narrowed(Settings settings, const Settings& chosen) {
  for_each_setting(
      [](const char* /*name*/, auto& own, const auto& other) {
        if (!other) own.reset();
      },
      settings, chosen);
  return settings;
}

bool grants(const Settings& seen, const Settings& wanted) {
  Settings relevant = narrowed(seen, wanted);
  if (relevant.sclk && wanted.sclk->most_mhz && !wanted.sclk->least_mhz) relevant.sclk->least_mhz.reset();
  return relevant == wanted;
}

std::string describe(const Settings& settings) {
  std::vector<std::string> parts;
  if (settings.power_cap_w) parts.push_back(fmt::format("a cap of {:g} W", *settings.power_cap_w));
  if (settings.sclk) parts.push_back(describe_limits("clock", *settings.sclk));
  if (settings.mclk) parts.push_back(describe_limits("memory clock", *settings.mclk));
  if (settings.clock_level) parts.push_back("performance level " + *settings.clock_level);
  if (settings.ecc) parts.emplace_back(*settings.ecc ? "ECC on" : "ECC off");
  if (settings.compute_mode) parts.push_back("compute mode " + *settings.compute_mode);
  return parts.empty() ? "nothing that can be read" : join(parts, " and ");
}

}  // namespace wattlap
