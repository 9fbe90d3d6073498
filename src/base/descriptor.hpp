#pragma once

#include <string_view>
#include <utility>

#include "base/clock.hpp"
#include "base/result.hpp"

namespace wattlap {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

/// Both ends close on exec.
struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

Result<Pipe> make_pipe();

/// Fails with the system's bare message; the caller knows the file's name.
Result<void> write_all(int fd, std::string_view bytes);

/// False when `deadline` came first.
bool wait_readable(int fd, Instant deadline);

/// Parks /dev/null on any closed standard stream, so that no file of ours takes its number and
/// receives our messages. A child still finds the stream closed.
void reserve_standard_descriptors();

/// A flag that another thread can wait for with poll().
class PollFlag {
 public:
  PollFlag();
  void raise() const;
  void clear() const;
  bool raised() const;
  int fd() const { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
};

}  // namespace wattlap
