#include "launch/markers/relay_process.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <optional>

#include "base/process.hpp"
#include "base/worker.hpp"
#include "launch/markers/line_scanner.hpp"
#include "launch/markers/relay.hpp"
#include "launch/markers/relay_protocol.hpp"
#include "launch/markers/terminal_mirror.hpp"

namespace wattlap {
namespace {

constexpr int kWindowSizeLookMs = 100;
/// A round that takes no lines for this long is stopped or stuck, and the output goes on without it.
constexpr timeval kLongestWaitForRound{2, 0};

/// The socket to the round, for both threads.
class RoundLink {
 public:
  RoundLink() { setsockopt(STDERR_FILENO, SOL_SOCKET, SO_SNDTIMEO, &kLongestWaitForRound, sizeof(timeval)); }

  bool is_open() const { return open_; }

  void close() {
    open_ = false;
    shutdown(STDERR_FILENO, SHUT_RDWR);
  }

  void tell(RelayFrame frame, std::string_view content = {}) {
    frame.bytes = content.size();
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&frame), sizeof frame).append(content);
    const std::lock_guard lock(sending_);
    for (std::string_view rest = bytes; open_ && !rest.empty();) {
      const ssize_t sent = TEMP_FAILURE_RETRY(send(STDERR_FILENO, rest.data(), rest.size(), MSG_NOSIGNAL));
      sent > 0 ? rest.remove_prefix(static_cast<std::size_t>(sent)) : close();
    }
  }

 private:
  std::mutex sending_;
  std::atomic<bool> open_ = true;
};

class RelayProcess {
 public:
  explicit RelayProcess(const std::vector<std::string>& patterns)
      : scanner_(patterns, [this](const Line& line) {
          found_.append(std::to_string(line.row)).append(" ").append(line.text).append("\n");
          arrival_ = line.arrival;
        }) {}

  void run() {
    if (is_terminal_) mirror_.emplace(STDOUT_FILENO, STDIN_FILENO);
    round_.tell({RelayFrame::Kind::ready});
    while (!ended_ && !reader_gone_) wait_and_relay();
    // If our reader has gone, this tells the command just as it would have been told.
    close(STDIN_FILENO);
    finish_scanning();
    writer_.drain(Instant::max());
  }

 private:
  bool is_full() const { return waiting_bytes_ >= Relay::kPipeBytes; }

  void wait_and_relay() {
    std::array<pollfd, 5> watched{{{is_full() ? -1 : STDIN_FILENO, POLLIN, 0},
                                   {round_.is_open() ? STDERR_FILENO : -1, POLLIN, 0},
                                   {STDOUT_FILENO, 0, 0},
                                   {has_room_.fd(), POLLIN, 0},
                                   {mirror_ ? mirror_->keyboard() : -1, POLLIN, 0}}};
    poll(watched.data(), watched.size(), is_terminal_ ? kWindowSizeLookMs : -1);
    if (mirror_) mirror_->sync();
    if (mirror_ && watched[4].revents != 0 && mirror_->keyboard() >= 0) mirror_->pass_keys();
    if (watched[3].revents != 0) has_room_.clear();
    if (watched[2].revents != 0) reader_gone_ = true;
    if (watched[0].revents != 0) pump();
    if (watched[1].revents != 0) answer_request();
  }

  void answer_request() {
    RelayRequest request{};
    if (read(STDERR_FILENO, &request, 1) != 1) return round_.close();
    // All that was written before the request fits in the pipe. A command that floods it must not keep us
    // here.
    const bool is_last = request == RelayRequest::finish;
    for (ssize_t allowance = Relay::kPipeBytes, count = 1; count > 0 && allowance > 0; allowance -= count)
      count = is_last || !is_full() ? pump() : 0;
    is_last ? finish_scanning() : round_.tell({RelayFrame::Kind::caught_up});
  }

  /// Reads once, and gives the count of bytes.
  ssize_t pump() {
    const Instant began = Clock::now();
    const ssize_t count = read(STDIN_FILENO, chunk_.data(), chunk_.size());
    if (count <= 0) {
      behind_since_.reset();
      ended_ = count == 0 || (errno != EAGAIN && errno != EINTR);
      return 0;
    }
    const std::string_view bytes(chunk_.data(), static_cast<std::size_t>(count));
    waiting_bytes_ += count;
    writer_.post([this, copy = std::string(bytes)] { pass_on(copy); });
    if (scanning_ && round_.is_open()) scanner_.feed(bytes, behind_since_.value_or(began));
    send_lines();
    note_backlog(began, count);
    return count;
  }

  void note_backlog(Instant read_at, ssize_t count) {
    if (!behind_since_ || (bytes_since_pipeful_ += count) >= Relay::kPipeBytes) {
      // What is waiting now had no room in the pipe a whole pipeful ago.
      behind_since_ = behind_since_ ? last_pipeful_ : read_at;
      last_pipeful_ = read_at;
      bytes_since_pipeful_ = 0;
    }
    int left = 0;
    ioctl(STDIN_FILENO, FIONREAD, &left);
    if (left == 0 && !is_full()) behind_since_.reset();
  }

  void send_lines() {
    if (found_.empty()) return;
    round_.tell({RelayFrame::Kind::lines, 0, arrival_.earliest, arrival_.piece_before}, found_);
    found_.clear();
  }

  void finish_scanning() {
    if (!std::exchange(scanning_, false)) return;
    scanner_.flush();
    send_lines();
    round_.tell({RelayFrame::Kind::scanned});
    writer_.post([this] { round_.tell({RelayFrame::Kind::passed_on}); });
  }

  /// On the writer's thread. A full disk costs these bytes, as it would have unwrapped, and the next are
  /// tried again.
  void pass_on(std::string_view bytes) {
    if (const auto written = reader_gone_ ? Result<void>() : write_all(STDOUT_FILENO, bytes); !written) {
      if (errno == EPIPE || errno == ECONNRESET || (is_terminal_ && errno == EIO)) {
        reader_gone_ = true;
      } else if (!std::exchange(told_of_loss_, true)) {
        round_.tell({RelayFrame::Kind::output_lost}, written.error().message);
      }
    }
    if (waiting_bytes_.fetch_sub(std::ssize(bytes)) >= Relay::kPipeBytes || reader_gone_) has_room_.raise();
  }

  const bool is_terminal_ = isatty(STDIN_FILENO) != 0;
  std::optional<TerminalMirror> mirror_;
  RoundLink round_;
  LineScanner scanner_;
  bool scanning_ = true;
  bool ended_ = false;
  std::string found_;
  Arrival arrival_;
  std::vector<char> chunk_ = std::vector<char>(Relay::kPipeBytes / 4);

  /// Set while bytes are waiting in the stream: none of them was written before this.
  std::optional<Instant> behind_since_;
  Instant last_pipeful_;
  ssize_t bytes_since_pipeful_ = 0;

  std::atomic<ssize_t> waiting_bytes_ = 0;
  std::atomic<bool> reader_gone_ = false;
  bool told_of_loss_ = false;
  PollFlag has_room_;
  Worker writer_;
};

}  // namespace

int run_relay_process(const std::vector<std::string>& patterns) {
  // A scheduler signals every process of a job, and the command's last words must still get through.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  prctl(PR_SET_NAME, "output-relay");
  // It must not keep a file system busy, nor be one of wattlap's children.
  [[maybe_unused]] const int moved = chdir("/");
  if (fork() > 0) leave_child(0);
  RelayProcess(patterns).run();
  leave_child(0);
}

}  // namespace wattlap
