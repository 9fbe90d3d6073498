// An OpenCL library that forwards to the real one, and makes its devices pass for the simulated cards.
// What it does not define, dlsym finds in the real one, which it is linked to. Variables steer it:
//
//   SHIM_BUSES=5,21     each device's PCI bus
//   SHIM_QUERY=khr      how it tells them: khr, amd or nvidia
//   SHIM_KERNEL_US=9,9  the time that each device reports for any kernel
//   SHIM_FLIP=fill:2    flips a bit in what that kernel wrote, from its 2nd run on; or "write", "read",
//   "copy" SHIM_ON=1           only on that device SHIM_HANG=FILE      makes the file and hangs, on opening a
//   device SHIM_CRASH=1        dies there instead
#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a function
#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

namespace {

constexpr std::size_t kFlippedByte = 4098;

std::vector<cl_device_id> devices;
std::map<cl_kernel, cl_mem> outputs;
std::size_t last_device = 0;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// 0 where the list has no such entry.
cl_uint entry(const char* name, std::size_t index) {
  std::istringstream list(setting(name));
  std::string item;
  for (std::size_t at = 0; at <= index; ++at) {
    if (!std::getline(list, item, ',')) return 0;
  }
  return static_cast<cl_uint>(std::stoul(item));
}

std::size_t index_of(cl_device_id device) {
  return static_cast<std::size_t>(std::find(devices.begin(), devices.end(), device) - devices.begin());
}

std::size_t device_of(cl_command_queue queue) {
  std::array<cl_device_id, 1> device{};
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, device.data(), nullptr);
  return index_of(device[0]);
}

bool is_due(cl_command_queue queue, const std::string& step) {
  static int seen = 0;
  const std::string flip = setting("SHIM_FLIP");
  if (!flip.starts_with(step + ":")) return false;
  if (!setting("SHIM_ON").empty() && entry("SHIM_ON", 0) != device_of(queue)) return false;
  return ++seen >= std::stoi(flip.substr(step.size() + 1));
}

void flip_bit(cl_command_queue queue, cl_mem buffer) {
  unsigned char byte = 0;
  REAL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, kFlippedByte, 1, &byte, 0, nullptr, nullptr);
  byte ^= 0x10U;
  REAL(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, kFlippedByte, 1, &byte, 0, nullptr, nullptr);
}

template <typename T>
cl_int answer(const T& value, void* into) {
  std::memcpy(into, &value, sizeof value);
  return CL_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* ids,
                      cl_uint* count) {
  const cl_int code = REAL(clGetDeviceIDs)(platform, type, room, ids, count);
  if (code == CL_SUCCESS && ids) devices.insert(devices.end(), ids, ids + room);
  return code;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value, size_t* size) {
  const cl_uint bus = entry("SHIM_BUSES", index_of(device));
  const std::string query = bus == 0 ? "" : setting("SHIM_QUERY");
  if (query == "khr" && what == 0x410F) return answer(std::array<cl_uint, 4>{0, bus, 0, 0}, value);
  if (query == "amd" && what == 0x4037)
    return answer(std::array<cl_uint, 6>{1, 0, 0, 0, 0, bus << 8U}, value);
  if (query == "nvidia" && what >= 0x4008 && what <= 0x400A) return answer(what == 0x4008 ? bus : 0, value);
  return REAL(clGetDeviceInfo)(device, what, room, value, size);
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* ids,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* code) {
  if (!setting("SHIM_CRASH").empty()) std::abort();
  if (!setting("SHIM_HANG").empty()) {
    std::ofstream(setting("SHIM_HANG")).put('\n');
    for (;;) pause();
  }
  return REAL(clCreateContext)(properties, count, ids, notify, data, code);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (index == 0) outputs[kernel] = *static_cast<const cl_mem*>(value);
  return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* items, const size_t* group, cl_uint waits,
                              const cl_event* list, cl_event* event) {
  const cl_int code =
      REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, waits, list, event);
  last_device = device_of(queue);
  std::array<char, 64> name{};
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (is_due(queue, name.data())) flip_bit(queue, outputs[kernel]);
  return code;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* from, cl_uint waits, const cl_event* list, cl_event* event) {
  const cl_int code =
      REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, size, from, waits, list, event);
  if (size > kFlippedByte && is_due(queue, "write")) flip_bit(queue, buffer);
  return code;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* to, cl_uint waits, const cl_event* list, cl_event* event) {
  if (size > kFlippedByte && is_due(queue, "read")) flip_bit(queue, buffer);
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, size, to, waits, list, event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint waits, const cl_event* list,
                           cl_event* event) {
  const cl_int code =
      REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, size, waits, list, event);
  if (is_due(queue, "copy")) flip_bit(queue, to);
  return code;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t room, void* value,
                               size_t* size) {
  const cl_ulong microseconds = entry("SHIM_KERNEL_US", last_device);
  if (microseconds == 0) return REAL(clGetEventProfilingInfo)(event, what, room, value, size);
  return answer(cl_ulong{what == CL_PROFILING_COMMAND_END ? 1000 * microseconds : 0}, value);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
