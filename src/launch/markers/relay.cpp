#include "launch/markers/relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/process.hpp"

namespace wattlap {
namespace {

constexpr int kPipeBytes = 1 << 20;
constexpr int kWindowSizeLookMs = 100;

void copy_window_size(int from, int to) {
  if (winsize size{}; ioctl(from, TIOCGWINSZ, &size) == 0) ioctl(to, TIOCSWINSZ, &size);
}

Pipe make_terminal_like(int real) {
  Pipe ends{Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)), {}};
  std::array<char, 64> name{};
  termios settings{};
  if (!ends.read_end || unlockpt(ends.read_end.get()) != 0 ||
      ptsname_r(ends.read_end.get(), name.data(), name.size()) != 0)
    return {};
  ends.write_end = Descriptor(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  tcgetattr(real, &settings);
  settings.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // The real terminal adds the carriage returns.
  tcsetattr(ends.write_end.get(), TCSANOW, &settings);
  copy_window_size(real, ends.read_end.get());
  return ends;
}

/// What we parked on a closed stream closes on exec, and the command should find it closed too.
std::optional<std::pair<dev_t, ino_t>> stream_identity(int fd) {
  struct stat status {};
  if ((fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0 || fstat(fd, &status) != 0) return std::nullopt;
  return std::pair{status.st_dev, status.st_ino};
}

}  // namespace

/// All that the thread uses, since one that is stuck on a reader who never reads outlives its relay.
struct Relay::Shared {
  int target;
  LineScanner scanner;
  Descriptor source;
  PollFlag finishing;
  PollFlag done;

  void run() {
    std::vector<char> chunk(kPipeBytes / 4);
    const bool is_terminal = isatty(source.get()) != 0;
    // Once the command has ended, no more than a full pipe can be its own.
    for (ssize_t allowance = kPipeBytes; allowance > 0;) {
      std::array<pollfd, 3> watched{{{source.get(), POLLIN, 0}, {finishing.fd(), POLLIN, 0}, {target, 0, 0}}};
      poll(watched.data(), watched.size(), is_terminal ? kWindowSizeLookMs : -1);
      if (is_terminal) copy_window_size(target, source.get());
      const ssize_t count = read(source.get(), chunk.data(), chunk.size());
      const bool drained = count < 0 && (errno == EAGAIN || errno == EINTR);
      if (count > 0) scanner.feed({chunk.data(), static_cast<std::size_t>(count)});
      // When our reader has gone, closing this end tells the command just as it would have been told.
      const bool ended = count > 0 ? !write_all(target, {chunk.data(), static_cast<std::size_t>(count)})
                                   : !drained || watched[2].revents != 0;
      if (ended) source.close();
      if (watched[1].revents != 0) allowance -= drained ? allowance : count;
      if (!source) break;
    }
    scanner.flush();
    if (source) leave_reader_behind();
    done.raise();
  }

  /// Something that the command started still holds the stream, and must not die of SIGPIPE. Its output
  /// goes on to a file or a terminal. A pipe is let go, or our own caller would wait on it for good.
  void leave_reader_behind() const {
    struct stat status {};
    const bool keep = fstat(target, &status) == 0 && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode);
    fcntl(source.get(), F_SETFL, 0);
    const Descriptor output(keep ? fcntl(target, F_DUPFD_CLOEXEC, 3) : -1);
    [[maybe_unused]] const auto ignored = spawn({"cat"}, [&] {
      setsid();
      isolate_helper(source.get(), output.get(), -1);
    });
  }
};

std::vector<std::unique_ptr<Relay>> Relay::for_standard_streams(const LineScanner& scanner) {
  std::vector<std::unique_ptr<Relay>> relays;
  const auto output = stream_identity(STDOUT_FILENO);
  const auto errors = stream_identity(STDERR_FILENO);
  if (output)
    relays.push_back(std::make_unique<Relay>(
        output == errors ? std::vector{STDOUT_FILENO, STDERR_FILENO} : std::vector{STDOUT_FILENO}, scanner));
  if (errors && errors != output)
    relays.push_back(std::make_unique<Relay>(std::vector{STDERR_FILENO}, scanner));
  return relays;
}

Relay::Relay(std::vector<int> targets, const LineScanner& scanner)
    : targets_(std::move(targets)), shared_(new Shared{targets_.front(), scanner}) {
  Pipe ends = isatty(targets_.front()) != 0 ? make_terminal_like(targets_.front()) : Pipe{};
  if (!ends.write_end) {
    auto pipe = make_pipe();
    if (!pipe) throw std::runtime_error(pipe.error().message);
    ends = std::move(*pipe);
    fcntl(ends.read_end.get(), F_SETPIPE_SZ, kPipeBytes);
  }
  fcntl(ends.read_end.get(), F_SETFL, O_NONBLOCK);
  shared_->source = std::move(ends.read_end);
  command_end_ = std::move(ends.write_end);
}

Relay::~Relay() {
  finish();
  if (thread_.joinable())
    wait_readable(done().fd(), Clock::now() + std::chrono::milliseconds(100)) ? thread_.join()
                                                                              : thread_.detach();
}

void Relay::connect_child() const {
  for (const int target : targets_) dup2(command_end_.get(), target);
}

void Relay::start() {
  command_end_.close();
  thread_ = std::thread([shared = shared_] { shared->run(); });
}

void Relay::finish() {
  shared_->finishing.raise();
}

const PollFlag& Relay::done() const {
  return shared_->done;
}

}  // namespace wattlap
