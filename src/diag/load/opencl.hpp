// OpenCL, opened at run time.
#pragma once

#include <CL/cl.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace wattlap::load {

/// The test cannot be made, which says nothing against the card. Any other exception does.
struct Unable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

#define WATTLAP_OPENCL_CALLS(X)                \
  X(platform_ids, clGetPlatformIDs)            \
  X(platform_info, clGetPlatformInfo)          \
  X(device_ids, clGetDeviceIDs)                \
  X(device_info, clGetDeviceInfo)              \
  X(create_context, clCreateContext)           \
  X(create_queue, clCreateCommandQueue)        \
  X(create_program, clCreateProgramWithSource) \
  X(build_program, clBuildProgram)             \
  X(build_info, clGetProgramBuildInfo)         \
  X(create_kernel, clCreateKernel)             \
  X(set_argument, clSetKernelArg)              \
  X(run_kernel, clEnqueueNDRangeKernel)        \
  X(create_buffer, clCreateBuffer)             \
  X(release_buffer, clReleaseMemObject)        \
  X(read_buffer, clEnqueueReadBuffer)          \
  X(write_buffer, clEnqueueWriteBuffer)        \
  X(copy_buffer, clEnqueueCopyBuffer)          \
  X(map_buffer, clEnqueueMapBuffer)            \
  X(event_times, clGetEventProfilingInfo)      \
  X(release_event, clReleaseEvent)             \
  X(finish, clFinish)

struct Api {
  explicit Api(const std::string& library);

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define WATTLAP_DECLARE(member, symbol) decltype(&symbol) member = nullptr;
  WATTLAP_OPENCL_CALLS(WATTLAP_DECLARE)
#undef WATTLAP_DECLARE
};

/// The card, or the host, has no room.
struct NoRoom : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws unless `code` is success.
void require(cl_int code, const char* doing);

struct Device {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  std::string name;
  std::string address;  ///< "0000:1b:00.0"; without the domain if that is not told; "-" if there is none.
  bool is_host = false;
  cl_ulong memory_bytes = 0;
  cl_ulong largest_buffer_bytes = 0;
};

/// Of all platforms, with the vendors' own first: Mesa may offer the same card again.
std::vector<Device> find_devices(const Api& api);

}  // namespace wattlap::load
