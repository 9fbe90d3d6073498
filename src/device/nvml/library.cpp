#include "device/nvml/library.hpp"

#include <dlfcn.h>

#include <bit>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap::nvml {
namespace {

std::pair<int, int> version_of(std::string_view driver_version) {
  const auto parts = split(driver_version, '.');
  return {parse_integer<int>(parts[0]).value_or(0),
          parts.size() > 1 ? parse_integer<int>(parts[1]).value_or(0) : 0};
}

}  // namespace

Result<Api> Api::open(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) return fail("NVML cannot be loaded ({}); name it with --nvml-library", dlerror());
  Api api;
  const auto resolve = [&](auto& address, const char* symbol) {
    address = reinterpret_cast<std::remove_reference_t<decltype(address)>>(dlsym(library, symbol));
  };
#define WATTLAP_RESOLVE(member, symbol, parameters) resolve(api.member.address, #symbol);
  WATTLAP_NVML_FUNCTIONS(WATTLAP_RESOLVE)
#undef WATTLAP_RESOLVE
  if (!api.clock_reasons.address)
    resolve(api.clock_reasons.address, "nvmlDeviceGetCurrentClocksThrottleReasons");
  resolve(api.error_string, "nvmlErrorString");
  if (!api.init.address) return fail("'{}' is not NVML: it has no nvmlInit_v2", path);
  if (const Code code = api.init(); code != kSuccess) {
    return fail("NVML cannot start: {}; is the NVIDIA driver loaded, and of the library's version?",
                api.describe(code));
  }
  const auto version = version_of(api.driver_version.text().value_or(""));
  api.has_other_process_layout = version.first == 535 && version.second < 104;
  api.hides_locks = version.first >= 580 || version.first == 0;
  return api;
}

std::string Api::describe(Code code) const {
  const char* text = error_string ? error_string(code) : nullptr;
  return fmt::format("{} (code {})", text ? text : "error", code);
}

Result<Handle> Api::find(const CardRef& card) const {
  for (unsigned index = 0, cards = count.get<unsigned>().value_or(0); index < cards; ++index) {
    const auto device = handle.get<Handle>(index);
    const auto pci = device ? pci_info.get<PciInfo>(*device) : std::nullopt;
    if (pci && card.is(card.dies.front(), {.address = PciAddress{pci->domain, pci->bus, pci->device, 0},
                                           .uuid = uuid.text(*device)}))
      return *device;
  }
  return fail("NVML does not show it at {}", card.key());
}

std::optional<double> Api::temperature_c(Handle device) const {
  constexpr double kBlank = 0x7FFFFFF0;
  const auto newer = temperature_v.get<Temperature>(device);
  const double degrees = newer ? static_cast<double>(newer->degrees)
                               : temperature.get<unsigned>(device, kGpuTemperature).value_or(0);
  return degrees > 0 && degrees < kBlank ? std::optional(degrees) : std::nullopt;
}

void Api::read_fields(Handle device, std::span<FieldValue> values) const {
  // An entry that the driver leaves alone must not pass for a success.
  for (FieldValue& value : values) value.code = kNotSupported;
  const Code code = fields(device, static_cast<int>(values.size()), values.data());
  if (code == kSuccess) return;
  for (FieldValue& value : values) value.code = code;
}

std::optional<std::uint64_t> value_of(const FieldValue& field) {
  if (field.code != kSuccess) return std::nullopt;
  const auto below = [](std::uint64_t value, std::uint64_t blank) {
    return value < blank ? std::optional(value) : std::nullopt;
  };
  constexpr std::uint64_t kBlank64 = 0x7FFFFFFFFFFFFFF0;
  switch (field.value_type) {
    case kDouble: {
      const auto number = std::bit_cast<double>(field.bits);
      return number >= 0 && number < 1e18 ? std::optional(static_cast<std::uint64_t>(number)) : std::nullopt;
    }
    case kUnsigned:
      return below(field.bits & 0xFFFFFFFFU, 0xFFFFFFFFU);
    case kSigned:
      return below(field.bits & 0xFFFFFFFFU, 0x7FFFFFF0U);
    case kUnsigned16:
      return below(field.bits & 0xFFFFU, 0xFFFFU);
    case kUnsignedLong:
    case kUnsigned64:
    case kSigned64:
      return below(field.bits, kBlank64);
    default:
      return std::nullopt;
  }
}

std::optional<int> signed_value_of(const FieldValue& field) {
  if (field.code != kSuccess || (field.value_type != kSigned && field.value_type != kUnsigned))
    return std::nullopt;
  return static_cast<std::int32_t>(field.bits & 0xFFFFFFFFU);
}

std::optional<std::pair<unsigned, unsigned>> hardware_slowdown_fields(std::string_view driver_version) {
  const auto version = version_of(driver_version);
  if (version >= std::pair{580, 82}) return std::pair{kHardwareThermalViolation, kPowerBrakeViolation};
  if (version >= std::pair{575, 0} && version <= std::pair{580, 65})
    return std::pair{kEarlierHardwareThermalViolation, kEarlierPowerBrakeViolation};
  return std::nullopt;
}

}  // namespace wattlap::nvml
