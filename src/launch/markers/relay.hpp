#pragma once

#include <memory>
#include <vector>

#include "base/descriptor.hpp"
#include "base/worker.hpp"
#include "launch/markers/line_scanner.hpp"
#include "launch/markers/patterns.hpp"

namespace wattlap {

class Relay;
using Relays = std::vector<std::unique_ptr<Relay>>;

/// Stands between the command and one of our standard streams, to see its lines. A terminal is stood in for
/// by another, and anything else by a pipe.
///
/// The bytes never pass through this process. One of their own carries them, and sends us the lines that may
/// match.
class Relay {
 public:
  static constexpr int kPipeBytes = 1 << 20;

  /// Lines are scanned as they come, however slowly our own reader takes them.
  enum class Stage { scanned, passed_on };

  struct Listener {
    LineScanner::OnLine on_line;
    std::function<void(const std::string& why)> on_lines_missed;  ///< From now on.
    std::function<void(const std::string& why)> on_output_lost;
  };

  /// One for stdout and one for stderr, or one for both where they are the same file, to keep their order.
  /// Their processes take a moment to start, so make them early. There are none without a pattern.
  static Relays for_standard_streams(const std::vector<Pattern>& patterns);

  Relay(std::vector<int> targets, const std::vector<Pattern>& patterns);
  ~Relay();

  /// Before the command starts. If the stream cannot be relayed, the command gets it as it is.
  void listen(Listener listener);

  /// Between fork and exec.
  void connect_child() const;

  /// The command has its end now.
  void start() { command_end_.close(); }

  /// The command has ended: scan what it wrote, and wait for no one else who holds the stream.
  void finish();

  /// Returns once the listener has had the lines that were written so far.
  void catch_up();

  /// Raised after finish(), once all has got so far.
  const PollFlag& reached(Stage stage) const;

 private:
  struct Link;

  Result<void> start_process(const std::vector<Pattern>& patterns);

  std::vector<int> targets_;
  Descriptor command_end_;
  std::shared_ptr<Link> link_;
  pid_t starter_ = 0;  ///< It forks the relay's process, and ends.
  Result<void> started_;
  bool finishing_ = false;
  std::uint64_t requests_ = 0;
  Worker reader_;
};

void copy_window_size(int from, int to);

}  // namespace wattlap
