#include "base/capture.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace wattlap {
namespace {

using namespace std::chrono_literals;

/// SIGTERM comes first, since a program killed outright may leave a shared lock held.
constexpr Duration kTimeToObeySigterm = 100ms;
constexpr Duration kTimeToObeySigkill = 500ms;
constexpr Duration kPollStepWithoutPidfd = 2ms;

/// The reading end of one of the helper's streams.
class Stream {
 public:
  Stream(Descriptor descriptor, std::string& text, std::size_t bytes_kept)
      : descriptor_(std::move(descriptor)), text_(text), bytes_kept_(bytes_kept) {
    fcntl(fd(), F_SETFL, O_NONBLOCK);
  }

  int fd() const { return descriptor_.get(); }
  std::size_t bytes_seen() const { return bytes_seen_; }

  /// False when there was nothing to read.
  bool read_some() {
    if (!descriptor_) return false;
    std::array<char, 65536> chunk;
    const ssize_t count = read(fd(), chunk.data(), chunk.size());
    if (count == 0) descriptor_.close();
    if (count <= 0) return false;
    bytes_seen_ += static_cast<std::size_t>(count);
    if (bytes_seen_ <= bytes_kept_ || text_.empty())
      text_.append(chunk.data(), static_cast<std::size_t>(count));
    return true;
  }

 private:
  Descriptor descriptor_;
  std::string& text_;
  std::size_t bytes_kept_;
  std::size_t bytes_seen_ = 0;
};

/// A running helper that leads its own process group.
class Helper {
 public:
  explicit Helper(pid_t pid) : pid_(pid), watch_(watch_process(pid)) {}

  int fd() const { return watch_.get(); }

  /// When to look again, at the latest.
  Instant next_look(Instant deadline) const {
    return watch_ ? deadline : std::min(deadline, Clock::now() + kPollStepWithoutPidfd);
  }

  /// Leaves it unreaped, so that its number cannot pass to another process group meanwhile.
  bool ended() const {
    siginfo_t info{};
    return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
  }

  void kill_and_reap(Capture& result) const {
    if (!ended()) signal_and_wait(SIGTERM, kTimeToObeySigterm);
    signal_and_wait(SIGKILL, kTimeToObeySigkill);
    int status = 0;
    result.stuck = waitpid(pid_, &status, WNOHANG) == 0;
    result.status = ExitStatus::from_wait(status);
  }

 private:
  void signal_and_wait(int number, Duration timeout) const {
    kill(-pid_, number);
    const Instant deadline = Clock::now() + timeout;
    while (!ended() && Clock::now() < deadline) wait_readable(fd(), next_look(deadline));
  }

  pid_t pid_;
  Descriptor watch_;
};

Capture::End collect(const Helper& helper, Stream& output, Stream& errors, const CaptureLimits& limits,
                     const PollFlag& cancel) {
  const Instant deadline = Clock::now() + limits.timeout;
  for (;;) {
    // The helper's exit ends the call, not the pipes': something it started may hold those open.
    const bool ended = helper.ended();
    const bool more_output = output.read_some();
    const bool more = errors.read_some() || more_output;
    if (output.bytes_seen() + errors.bytes_seen() > limits.output_bytes) return Capture::End::too_much_output;
    if (ended && !more) return Capture::End::exited;
    if (!ended && Clock::now() >= deadline) return Capture::End::timed_out;

    std::array<pollfd, 4> watched{{{cancel.fd(), POLLIN, 0},
                                   {helper.fd(), POLLIN, 0},
                                   {output.fd(), POLLIN, 0},
                                   {errors.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), ended ? 0 : poll_timeout_ms(helper.next_look(deadline)));
    if (watched[0].revents != 0 && !ended) return Capture::End::cancelled;
  }
}

}  // namespace

Capture capture(const std::vector<std::string>& arguments, const CaptureLimits& limits,
                const PollFlag& cancel) {
  if (cancel.raised()) return {.end = Capture::End::cancelled};
  auto output_pipe = make_pipe();
  auto error_pipe = make_pipe();
  if (!output_pipe || !error_pipe) return {.end = Capture::End::not_started, .start_errno = EMFILE};

  const pid_t parent = getpid();
  const auto pid = spawn(arguments, [&] {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) leave_child(1);
    // Ignoring a signal discards it, should one have been sent to our old group since the fork.
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) signal(number, SIG_IGN);
    isolate_helper(limits.input, output_pipe->write_end.get(), error_pipe->write_end.get());
  });
  if (!pid) return {.end = Capture::End::not_started, .start_errno = pid.error()};
  output_pipe->write_end.close();
  error_pipe->write_end.close();

  Capture result;
  const Helper helper(*pid);
  Stream output(std::move(output_pipe->read_end), result.output, limits.output_bytes);
  Stream errors(std::move(error_pipe->read_end), result.errors, Capture::kErrorBytesKept);
  result.end = collect(helper, output, errors, limits, cancel);
  helper.kill_and_reap(result);
  return result;
}

}  // namespace wattlap
