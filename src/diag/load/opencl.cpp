#include "diag/load/opencl.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace wattlap::load {
namespace {

// From cl_khr_pci_bus_info, cl_amd_device_attribute_query and cl_nv_device_attribute_query.
constexpr cl_device_info kPciBusInfo = 0x410F;
constexpr cl_device_info kAmdTopology = 0x4037;
constexpr cl_device_info kNvidiaBus = 0x4008;
constexpr cl_device_info kNvidiaSlot = 0x4009;
constexpr cl_device_info kNvidiaDomain = 0x400A;

struct AmdTopology {
  cl_uint type;  ///< 1 for PCIe.
  std::array<cl_uchar, 17> unused;
  cl_uchar bus;
  cl_uchar device;
  cl_uchar function;
};

void* symbol_in(void* handle, const std::string& library, const char* name) {
  void* symbol = dlsym(handle, name);
  if (!symbol) throw Unable(fmt::format("{} is no OpenCL 1.2 library: it lacks {}", library, name));
  return symbol;
}

template <typename T>
std::optional<T> ask(const Api& api, cl_device_id device, cl_device_info what) {
  T value{};
  if (api.device_info(device, what, sizeof value, &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

std::string address_of(const Api& api, cl_device_id device) {
  const auto spell = [](std::optional<cl_uint> domain, unsigned bus, unsigned slot, unsigned function) {
    return (domain ? fmt::format("{:04x}:", *domain) : "") +
           fmt::format("{:02x}:{:02x}.{:x}", bus, slot, function);
  };
  if (const auto pci = ask<std::array<cl_uint, 4>>(api, device, kPciBusInfo))
    return spell((*pci)[0], (*pci)[1], (*pci)[2], (*pci)[3]);
  if (const auto amd = ask<AmdTopology>(api, device, kAmdTopology); amd && amd->type == 1)
    return spell(std::nullopt, amd->bus, amd->device, amd->function);
  const auto bus = ask<cl_uint>(api, device, kNvidiaBus);
  const auto slot = ask<cl_uint>(api, device, kNvidiaSlot);
  if (bus && slot) return spell(ask<cl_uint>(api, device, kNvidiaDomain), *bus, *slot >> 3U, *slot & 7U);
  return "-";
}

Device describe(const Api& api, cl_platform_id platform, cl_device_id id) {
  auto name = ask<std::array<char, 1024>>(api, id, CL_DEVICE_NAME).value_or(std::array<char, 1024>{});
  name.back() = '\0';
  return {.platform = platform,
          .id = id,
          .name = name.data(),
          .address = address_of(api, id),
          .is_host = (ask<cl_device_type>(api, id, CL_DEVICE_TYPE).value_or(0) & CL_DEVICE_TYPE_CPU) != 0,
          .memory_bytes = ask<cl_ulong>(api, id, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0),
          .largest_buffer_bytes = ask<cl_ulong>(api, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE).value_or(0)};
}

}  // namespace

Api::Api(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  if (!handle) throw Unable(fmt::format("there is no OpenCL: {}", dlerror()));
// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member
#define WATTLAP_FIND(member, symbol) \
  member = reinterpret_cast<decltype(member)>(symbol_in(handle, library, #symbol));
  WATTLAP_OPENCL_CALLS(WATTLAP_FIND)
#undef WATTLAP_FIND
}

void require(cl_int code, const char* doing) {
  if (code == CL_SUCCESS) return;
  const std::string message = fmt::format("OpenCL error {} while {}", code, doing);
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) throw NoRoom(message);
  throw std::runtime_error(message);
}

std::vector<Device> find_devices(const Api& api) {
  cl_uint count = 0;
  if (api.platform_ids(0, nullptr, &count) != CL_SUCCESS || count == 0)
    throw Unable("OpenCL has no platform; install the vendor's OpenCL runtime");
  std::vector<cl_platform_id> platforms(count);
  require(api.platform_ids(count, platforms.data(), nullptr), "listing the platforms");
  std::stable_partition(platforms.begin(), platforms.end(), [&](cl_platform_id platform) {
    std::array<char, 256> vendor{};
    api.platform_info(platform, CL_PLATFORM_VENDOR, vendor.size() - 1, vendor.data(), nullptr);
    return !std::string_view(vendor.data()).starts_with("Mesa");
  });
  std::vector<Device> devices;
  for (cl_platform_id platform : platforms) {
    if (api.device_ids(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0)
      continue;
    std::vector<cl_device_id> ids(count);
    require(api.device_ids(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "listing the devices");
    devices.reserve(devices.size() + count);
    for (cl_device_id id : ids) devices.push_back(describe(api, platform, id));
  }
  return devices;
}

}  // namespace wattlap::load
