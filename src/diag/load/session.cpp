#include "diag/load/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "diag/load/kernels.hpp"

namespace wattlap::load {

void say(std::string_view key, std::string_view value) {
  std::string line(value);
  std::replace(line.begin(), line.end(), '\n', ' ');
  // The prefix sets our lines apart from whatever the runtime prints.
  fmt::print("\nwattlap-load {} {}\n", key, line);
  std::fflush(stdout);
}

void say_figure(std::string_view name, double value) {
  if (std::isfinite(value)) say("figure", fmt::format("{} {:.0f}", name, value));
}

cl_context Session::make_context(const Api& api, const std::vector<Device>& devices) {
  std::vector<cl_device_id> ids;
  ids.reserve(devices.size());
  for (const Device& device : devices) {
    if (device.platform != devices.front().platform)
      throw Unable("the two cards are on different OpenCL platforms");
    ids.push_back(device.id);
  }
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(devices.front().platform), 0};
  cl_int code = CL_SUCCESS;
  cl_context context = api.create_context(properties.data(), static_cast<cl_uint>(ids.size()), ids.data(),
                                          nullptr, nullptr, &code);
  require(code, "opening the device");
  return context;
}

Session::Session(const Api& api, const Device& device, cl_context context)
    : api_(api), device_(device), context_(context) {
  cl_int code = CL_SUCCESS;
  queue_ = api.create_queue(context, device.id, CL_QUEUE_PROFILING_ENABLE, &code);
  require(code, "making a queue");
  const char* source = kKernels;
  program_ = api.create_program(context, 1, &source, nullptr, &code);
  require(code, "loading the kernels");
  code = api.build_program(program_, 0, nullptr, "", nullptr, nullptr);
  if (code != CL_SUCCESS) {
    std::string log(std::size_t{1} << 16U, '\0');
    api.build_info(program_, device.id, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
    throw Unable(fmt::format("OpenCL could not compile the kernels (error {}): {:.300}", code, log.c_str()));
  }
  tally_ = allocate(2 * sizeof(cl_uint));
  prove_checker();
}

/// A check that never ran would find nothing wrong, so it is first shown what is wrong throughout.
void Session::prove_checker() {
  const Buffer probe = allocate(std::size_t{1} << 16U);
  fill(probe, {0, 0});
  const std::uint64_t found = check(probe, {~cl_ulong{0}, 0}).count;
  if (found != probe.words())
    throw std::runtime_error(
        fmt::format("the card found {} of {} words that were made wrong", found, probe.words()));
  release(probe);
}

Buffer Session::allocate(std::size_t bytes, cl_mem_flags flags) const {
  if (bytes > device_.largest_buffer_bytes) throw NoRoom(fmt::format("no buffer can hold {} bytes", bytes));
  cl_int code = CL_SUCCESS;
  cl_mem memory = api_.create_buffer(context_, CL_MEM_READ_WRITE | flags, bytes, nullptr, &code);
  require(code, "allocating memory");
  return {memory, bytes};
}

cl_ulong* Session::pinned(std::size_t bytes) const {
  cl_int code = CL_SUCCESS;
  void* mapped = api_.map_buffer(queue_, allocate(bytes, CL_MEM_ALLOC_HOST_PTR).memory, CL_TRUE,
                                 CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &code);
  require(code, "pinning host memory");
  return static_cast<cl_ulong*>(mapped);
}

void Session::write(const Buffer& to, const void* from) const {
  require(api_.write_buffer(queue_, to.memory, CL_TRUE, 0, to.bytes, from, 0, nullptr, nullptr),
          "copying to the card");
  // A blocking write may return as soon as the host's memory is free again.
  require(api_.finish(queue_), "copying to the card");
}

void Session::read(void* to, const Buffer& from) const {
  require(api_.read_buffer(queue_, from.memory, CL_TRUE, 0, from.bytes, to, 0, nullptr, nullptr),
          "copying from the card");
}

void Session::copy(const Buffer& to, const Buffer& from) const {
  require(api_.copy_buffer(queue_, from.memory, to.memory, 0, 0, from.bytes, 0, nullptr, nullptr), "copying");
  require(api_.finish(queue_), "copying");
}

Mismatch Session::check(const Buffer& buffer, Pattern pattern) {
  clear_tally();
  run(1, "check", buffer.words(), tally_, buffer, pattern.first, pattern.step);
  return read_tally();
}

Mismatch Session::compare_and_spoil(const Buffer& product, const Buffer& expected) {
  clear_tally();
  run(1, "compare", product.bytes / sizeof(cl_uint), tally_, product, expected);
  return read_tally();
}

void Session::clear_tally() const {
  const std::array<cl_uint, 2> clear{0, ~cl_uint{0}};
  write(tally_, clear.data());
}

Mismatch Session::read_tally() const {
  std::array<cl_uint, 2> tally{};
  read(tally.data(), tally_);
  return {tally[0], tally[1]};
}

cl_kernel Session::kernel_named(const std::string& name) {
  cl_kernel& kernel = kernels_[name];
  cl_int code = CL_SUCCESS;
  if (!kernel) kernel = api_.create_kernel(program_, name.c_str(), &code);
  require(code, "finding a kernel");
  return kernel;
}

void Session::set(cl_kernel kernel, cl_uint index, const Buffer& buffer) const {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the handle is the argument
  require(api_.set_argument(kernel, index, sizeof(cl_mem), &buffer.memory), "setting an argument");
}

double Session::launch(int times, cl_kernel kernel, std::size_t items) const {
  std::vector<cl_event> events(static_cast<std::size_t>(times));
  for (cl_event& event : events)
    require(api_.run_kernel(queue_, kernel, 1, nullptr, &items, nullptr, 0, nullptr, &event),
            "starting a kernel");
  require(api_.finish(queue_), "running a kernel");
  double seconds = 0;
  for (cl_event event : events) {
    cl_ulong start = 0;
    cl_ulong end = 0;
    // These fail for a kernel that did not complete.
    require(api_.event_times(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr),
            "timing a kernel");
    require(api_.event_times(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr), "timing a kernel");
    seconds += end > start ? static_cast<double>(end - start) / 1e9 : std::nan("");
    api_.release_event(event);
  }
  return seconds;
}

}  // namespace wattlap::load
