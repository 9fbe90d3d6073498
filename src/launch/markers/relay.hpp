#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "launch/markers/patterns.hpp"

namespace wattlap {

/// Stands between the command and one of our standard streams, to see its lines. Bytes pass unchanged
/// and at once. A terminal is stood in for by another, and anything else by a pipe.
class Relay {
 public:
  /// Lines are scanned as they come, however slowly our own reader takes them.
  enum class Stage { scanned, passed_on };

  /// One for stdout and one for stderr, or one for both where they are the same file, to keep their order.
  static std::vector<std::unique_ptr<Relay>> for_standard_streams(const LineScanner& scanner);

  Relay(std::vector<int> targets, const LineScanner& scanner);
  ~Relay();

  /// Between fork and exec.
  void connect_child() const;

  void start();

  /// The command has ended: pass on what it wrote, and wait for no one else who holds the stream.
  void finish();

  /// Scans what is waiting in the stream, on the caller's thread.
  void catch_up();

  /// Raised after finish(), once all has got so far.
  const PollFlag& reached(Stage stage) const;

 private:
  struct Shared;

  std::vector<int> targets_;
  Descriptor command_end_;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace wattlap
