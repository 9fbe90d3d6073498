#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "base/process.hpp"
#include "launch/signals.hpp"

namespace wattlap {

/// How a round came to its end.
struct Ending {
  std::optional<ExitStatus> status;  ///< The command's, if there was one.
  std::optional<int> signal;         ///< The signal that ended the round, if one did.
};

/// What a round lasts for: a command that we start, or a time or a process that we only watch.
class Subject {
 public:
  virtual ~Subject() = default;

  /// Adds what to poll for, and returns the time by which ending() must be asked again in any case.
  virtual Instant watch(std::vector<pollfd>& watched) const = 0;

  virtual void on_signal(const ReceivedSignal& signal) = 0;

  /// Nothing while the round goes on.
  virtual std::optional<Ending> ending() = 0;

  /// The process at the top of the work, if there is one.
  virtual std::optional<pid_t> root() const = 0;

  /// Called once the report is written.
  virtual void clean_up() {}
};

}  // namespace wattlap
