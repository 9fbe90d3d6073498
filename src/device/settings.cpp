#include "device/settings.hpp"

#include "base/text.hpp"

namespace wattlap {
namespace {

std::string describe_limits(std::string_view clock, const ClockLimits& limits) {
  if (!limits.most_mhz) return fmt::format("no {} lock", clock);
  return fmt::format("a {} {} {:g} MHz", clock,
                     limits.least_mhz == limits.most_mhz ? "locked at" : "limit of", *limits.most_mhz);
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
