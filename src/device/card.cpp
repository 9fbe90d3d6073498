#include "device/card.hpp"

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
  auto parts = split(text, ':');
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  if (parts.size() != 3) return std::nullopt;
  const auto slot = split(parts[2], '.');
  if (slot.size() != 2) return std::nullopt;
  const auto domain = parse_integer<unsigned>(parts[0], 16);
  const auto bus = parse_integer<unsigned>(parts[1], 16);
  const auto device = parse_integer<unsigned>(slot[0], 16);
  const auto function = parse_integer<unsigned>(slot[1], 16);
  if (!domain || !bus || !device || !function) return std::nullopt;
  return PciAddress{*domain, *bus, *device, *function};
}

std::string PciAddress::text() const {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

bool PciAddress::same_slot(const PciAddress& other) const {
  return domain == other.domain && bus == other.bus && device == other.device;
}

}  // namespace wattlap
