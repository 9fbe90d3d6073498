#include "base/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

namespace wattlap {

void Descriptor::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail("cannot make a pipe: {}", errno_text());
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<void> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      // A stream shared with another program may have been left non-blocking.
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return fail("{}", errno_text());
    }
  }
  return {};
}

bool wait_readable(int fd, Instant deadline) {
  pollfd readable{fd, POLLIN, 0};
  int ready = 0;
  do {
    ready = poll(&readable, 1, poll_timeout_ms(deadline));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

void reserve_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

PollFlag::PollFlag() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!descriptor_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void PollFlag::raise() const {
  eventfd_write(fd(), 1);
}

void PollFlag::clear() const {
  eventfd_t ignored = 0;
  eventfd_read(fd(), &ignored);
}

bool PollFlag::raised() const {
  return wait_readable(fd(), Instant{});
}

}  // namespace wattlap
