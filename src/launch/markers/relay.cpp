#include "launch/markers/relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/numbers.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "launch/markers/relay_protocol.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeForRelayToStart = std::chrono::seconds(10);
/// The relay answers at once unless it was stopped.
constexpr Duration kTimeToCatchUp = std::chrono::seconds(1);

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

/// No pipe can pass an error back. So a stream that fails every write, as /dev/full does, is left to the
/// command.
Result<void> check_writable(int fd) {
  struct stat status {};
  if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return fail("it is not open for writing");
  if (fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) && isatty(fd) == 0 && write(fd, "", 0) < 0)
    return fail("{}", errno_text());
  return {};
}

Result<Pipe> make_stand_in(int real) {
  if (Pipe terminal = isatty(real) != 0 ? make_terminal_like(real) : Pipe{}; terminal.write_end)
    return terminal;
  auto pipe = make_pipe();
  if (pipe) fcntl(pipe->read_end.get(), F_SETPIPE_SZ, Relay::kPipeBytes);
  return pipe;
}

}  // namespace

void copy_window_size(int from, int to) {
  if (winsize size{}; ioctl(from, TIOCGWINSZ, &size) == 0) ioctl(to, TIOCSWINSZ, &size);
}

/// Our end of the socket, and all else that the reading thread uses.
struct Relay::Link {
  Descriptor socket;
  Listener listener;
  std::atomic<std::uint64_t> answers = 0;
  PollFlag answered;
  PollFlag scanned;
  PollFlag passed_on;

  bool receive(void* target, std::size_t size) const {
    for (std::size_t have = 0; have < size;) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(read(socket.get(), static_cast<char*>(target) + have, size - have));
      if (count <= 0) return false;
      have += static_cast<std::size_t>(count);
    }
    return true;
  }

  bool ask(RelayRequest request) const {
    return send(socket.get(), &request, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
  }

  void take_lines(const RelayFrame& frame, std::string_view lines) const {
    // The round learns of them only now, so the way here counts as doubt about their time.
    const Arrival arrival{frame.earliest, Clock::now(), frame.piece_before};
    for (const std::string_view line : split(lines.substr(0, lines.size() - 1), '\n')) {
      const auto space = line.find(' ');
      listener.on_line(
          {line.substr(space + 1), parse_integer<std::int64_t>(line.substr(0, space)).value_or(0), arrival});
    }
  }

  void read_frames() {
    using Kind = RelayFrame::Kind;
    std::string content;
    for (RelayFrame frame; frame.kind != Kind::passed_on && receive(&frame, sizeof frame);) {
      content.resize(frame.bytes);
      if (!receive(content.data(), content.size())) break;
      if (frame.kind == Kind::lines) take_lines(frame, content);
      if (frame.kind == Kind::output_lost) listener.on_output_lost(content);
      if (frame.kind == Kind::caught_up) ++answers;
      if (frame.kind == Kind::scanned) scanned.raise();
      if (frame.kind != Kind::lines) answered.raise();
    }
    if (!scanned.raised())
      listener.on_lines_missed("its relay was killed, or wattlap was stopped for too long");
    end();
  }

  void end() const {
    for (const PollFlag* flag : {&scanned, &passed_on, &answered}) flag->raise();
  }
};

Relays Relay::for_standard_streams(const std::vector<Pattern>& patterns) {
  Relays relays;
  if (patterns.empty()) return relays;
  const auto output = stream_identity(STDOUT_FILENO);
  const auto errors = stream_identity(STDERR_FILENO);
  if (output)
    relays.push_back(std::make_unique<Relay>(
        output == errors ? std::vector{STDOUT_FILENO, STDERR_FILENO} : std::vector{STDOUT_FILENO}, patterns));
  if (errors && errors != output)
    relays.push_back(std::make_unique<Relay>(std::vector{STDERR_FILENO}, patterns));
  return relays;
}

Relay::Relay(std::vector<int> targets, const std::vector<Pattern>& patterns)
    : targets_(std::move(targets)), link_(std::make_shared<Link>()) {
  started_ = check_writable(targets_.front()).and_then([&] { return start_process(patterns); });
}

Result<void> Relay::start_process(const std::vector<Pattern>& patterns) {
  auto ends = make_stand_in(targets_.front());
  if (!ends) return failure_of(ends);
  fcntl(ends->read_end.get(), F_SETFL, O_NONBLOCK);
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    return fail("{}", errno_text());
  link_->socket = Descriptor(sockets[0]);
  const Descriptor far_end(sockets[1]);
  // Under this name `pkill -f wattlap` spares it, and it is found even if our file has been replaced.
  std::vector<std::string> words{"/proc/self/exe", kRelayArgument};
  for (const Pattern& pattern : patterns) words.push_back(pattern.text);
  const auto pid = spawn(words, [&] {
    setsid();
    isolate_helper(ends->read_end.get(), targets_.front(), far_end.get());
  });
  if (!pid) return fail("its relay cannot be started: {}", errno_text(pid.error()));
  starter_ = *pid;
  command_end_ = std::move(ends->write_end);
  return {};
}

Relay::~Relay() {
  shutdown(link_->socket.get(), SHUT_RDWR);
  reader_.drain(Clock::now() + kTimeToCatchUp);
  if (starter_ > 0) waitpid(starter_, nullptr, WNOHANG);
}

void Relay::listen(Listener listener) {
  link_->listener = std::move(listener);
  RelayFrame ready;
  if (started_ && !(wait_readable(link_->socket.get(), Clock::now() + kTimeForRelayToStart) &&
                    link_->receive(&ready, sizeof ready) && ready.kind == RelayFrame::Kind::ready))
    started_ = fail("its relay did not start");
  if (started_) {
    waitpid(std::exchange(starter_, 0), nullptr, 0);
    reader_.post([link = link_] { link->read_frames(); });
    return;
  }
  command_end_.close();
  link_->listener.on_lines_missed(started_.error().message);
  link_->end();
}

void Relay::connect_child() const {
  if (!command_end_) return;
  for (const int target : targets_) dup2(command_end_.get(), target);
}

void Relay::finish() {
  if (!std::exchange(finishing_, true)) link_->ask(RelayRequest::finish);
}

void Relay::catch_up() {
  if (link_->scanned.raised() || !link_->ask(RelayRequest::catch_up)) return;
  ++requests_;
  const Instant deadline = Clock::now() + kTimeToCatchUp;
  while (link_->answers < requests_ && !link_->scanned.raised() &&
         wait_readable(link_->answered.fd(), deadline))
    link_->answered.clear();
}

const PollFlag& Relay::reached(Stage stage) const {
  return stage == Stage::scanned ? link_->scanned : link_->passed_on;
}

}  // namespace wattlap
