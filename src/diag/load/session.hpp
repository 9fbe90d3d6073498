#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "diag/load/opencl.hpp"

namespace wattlap::load {

/// Word `i` holds `first + step * i`.
struct Pattern {
  cl_ulong first = 0;
  cl_ulong step = 0;

  /// Each round's differs from the last in every word, and in many bits from word to word.
  static Pattern scrambled(std::uint64_t round) {
    return {(round + 1) * 0xD1B54A32D192ED03U, 0x9E3779B97F4A7C15U};
  }
};

struct Buffer {
  cl_mem memory = nullptr;
  std::size_t bytes = 0;

  std::size_t words() const { return bytes / sizeof(cl_ulong); }
};

struct Mismatch {
  std::uint64_t count = 0;
  std::uint64_t first_index = 0;
};

/// One line of the answer to wattlap.
void say(std::string_view key, std::string_view value);
void say_figure(std::string_view name, double value);

/// A queue on one device, with our kernels. What it makes lasts until the process ends.
class Session {
 public:
  Session(const Api& api, const Device& device, cl_context context);

  static cl_context make_context(const Api& api, const std::vector<Device>& devices);

  const Device& device() const { return device_; }

  Buffer allocate(std::size_t bytes, cl_mem_flags flags = 0) const;
  void release(const Buffer& buffer) const { api_.release_buffer(buffer.memory); }
  /// Host memory that the card can reach directly.
  cl_ulong* pinned(std::size_t bytes) const;

  // Each of these returns when it is done.
  void write(const Buffer& to, const void* from) const;
  void read(void* to, const Buffer& from) const;
  void copy(const Buffer& to, const Buffer& from) const;
  void fill(const Buffer& buffer, Pattern pattern) {
    run(1, "fill", buffer.words(), buffer, pattern.first, pattern.step);
  }
  Mismatch check(const Buffer& buffer, Pattern pattern);
  Mismatch compare_and_spoil(const Buffer& product, const Buffer& expected);

  /// Runs a kernel `times` times. Returns the seconds that it ran for, on the device's clock.
  template <typename... Arguments>
  double run(int times, const std::string& name, std::size_t items, const Arguments&... arguments) {
    cl_kernel kernel = kernel_named(name);
    cl_uint index = 0;
    (set(kernel, index++, arguments), ...);
    return launch(times, kernel, items);
  }

 private:
  cl_kernel kernel_named(const std::string& name);
  void set(cl_kernel kernel, cl_uint index, const Buffer& buffer) const;
  template <typename Number>
  void set(cl_kernel kernel, cl_uint index, Number number) const {
    require(api_.set_argument(kernel, index, sizeof number, &number), "setting an argument");
  }
  double launch(int times, cl_kernel kernel, std::size_t items) const;
  void clear_tally() const;
  Mismatch read_tally() const;
  void prove_checker();

  const Api& api_;
  Device device_;
  cl_context context_;
  cl_command_queue queue_ = nullptr;
  cl_program program_ = nullptr;
  std::map<std::string, cl_kernel> kernels_;
  Buffer tally_;
};

}  // namespace wattlap::load
