#include "launch/markers/relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>

#include "base/process.hpp"
#include "base/worker.hpp"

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
  /// Writes to our own stream on a thread of its own.
  struct Outlet {
    std::atomic<ssize_t> waiting_bytes = 0;
    std::atomic<bool> failed = false;
    PollFlag has_room;
  };

  int target;
  LineScanner scanner;
  Descriptor source;
  PollFlag finishing;
  PollFlag scanned;
  PollFlag passed_on;
  std::shared_ptr<Outlet> outlet = std::make_shared<Outlet>();
  Worker writer;

  std::mutex reading;  ///< For `source`, `scanner` and all below.
  std::vector<char> chunk = std::vector<char>(kPipeBytes / 4);
  /// Set while bytes are waiting in the stream: none of them was written before this.
  std::optional<Instant> behind_since;
  Instant last_pipeful;
  ssize_t bytes_since_pipeful = 0;

  /// Reads and scans once. Gives the count of bytes: 0 if none is waiting, and -1 at the stream's end.
  ssize_t pump() {
    const std::lock_guard lock(reading);
    const Instant began = Clock::now();
    const ssize_t count = source ? read(source.get(), chunk.data(), chunk.size()) : 0;
    if (count <= 0) {
      behind_since.reset();
      return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
    }
    int left = 0;
    ioctl(source.get(), FIONREAD, &left);
    std::string bytes(chunk.data(), static_cast<std::size_t>(count));
    scanner.feed(bytes, behind_since.value_or(began));
    if (!behind_since || (bytes_since_pipeful += count) >= kPipeBytes) {
      // What is waiting now had no room in the pipe a whole pipeful ago.
      behind_since = behind_since ? last_pipeful : began;
      last_pipeful = began;
      bytes_since_pipeful = 0;
    }
    outlet->waiting_bytes += count;
    writer.post([to = outlet, fd = target, bytes = std::move(bytes)] {
      if (!to->failed && !write_all(fd, bytes)) to->failed = true;
      if (to->waiting_bytes.fetch_sub(std::ssize(bytes)) >= kPipeBytes || to->failed) to->has_room.raise();
    });
    if (left == 0 && outlet->waiting_bytes < kPipeBytes) behind_since.reset();
    return count;
  }

  /// False if the stream has ended, or our reader has gone.
  bool relay_until_finished() {
    const bool is_terminal = isatty(source.get()) != 0;
    // After the command has ended, at most one pipe buffer of its output remains.
    for (ssize_t allowance = kPipeBytes; allowance > 0;) {
      const bool full = outlet->waiting_bytes >= kPipeBytes;
      std::array<pollfd, 4> watched{{{full ? -1 : source.get(), POLLIN, 0},
                                     {finishing.fd(), POLLIN, 0},
                                     {target, 0, 0},
                                     {outlet->has_room.fd(), POLLIN, 0}}};
      poll(watched.data(), watched.size(), is_terminal ? kWindowSizeLookMs : -1);
      if (is_terminal) copy_window_size(target, source.get());
      if (watched[3].revents != 0) outlet->has_room.clear();
      const bool is_finishing = watched[1].revents != 0;
      const ssize_t count = full && !is_finishing ? 0 : pump();
      if (count < 0 || outlet->failed || (count == 0 && watched[2].revents != 0)) return false;
      if (is_finishing) allowance -= count == 0 ? allowance : count;
    }
    return true;
  }

  void run() {
    const bool still_open = relay_until_finished();
    std::unique_lock lock(reading);
    // When our reader has gone, closing this end tells the command just as it would have been told.
    if (!still_open) source.close();
    const Descriptor held_by_others = std::move(source);
    scanner.flush();
    lock.unlock();
    scanned.raise();
    writer.drain(Instant::max());
    if (held_by_others && !outlet->failed) leave_reader_behind(held_by_others);
    passed_on.raise();
  }

  /// Something that the command started still holds the stream, and must not die of SIGPIPE. Its output
  /// goes on to a file or a terminal. A pipe is let go, or our own caller would wait on it for good.
  void leave_reader_behind(const Descriptor& stream) const {
    struct stat status {};
    const bool keep = fstat(target, &status) == 0 && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode);
    fcntl(stream.get(), F_SETFL, 0);
    const Descriptor output(keep ? fcntl(target, F_DUPFD_CLOEXEC, 3) : -1);
    [[maybe_unused]] const auto ignored = spawn({"cat"}, [&] {
      setsid();
      isolate_helper(stream.get(), output.get(), -1);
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
    wait_readable(shared_->passed_on.fd(), Clock::now() + std::chrono::milliseconds(100)) ? thread_.join()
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

void Relay::catch_up() {
  // A command that floods the stream must not keep us here, nor fill our memory.
  for (ssize_t allowance = kPipeBytes, count = 1; count > 0 && allowance > 0; allowance -= count)
    count = shared_->outlet->waiting_bytes < kPipeBytes ? shared_->pump() : 0;
}

const PollFlag& Relay::reached(Stage stage) const {
  return stage == Stage::scanned ? shared_->scanned : shared_->passed_on;
}

}  // namespace wattlap
