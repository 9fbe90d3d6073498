#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/process.hpp"

namespace wattlap {

/// What a helper program printed, and how it ended.
struct Capture {
  enum class End { exited, not_started, timed_out, too_much_output, cancelled };
  static constexpr std::size_t kErrorBytesKept = 16384;

  End end = End::exited;
  ExitStatus status;    ///< When it exited.
  int start_errno = 0;  ///< When it was not started.
  std::string output;
  std::string errors;  ///< Only the start of it.
  bool stuck = false;  ///< It outlived SIGKILL, as a process blocked inside a driver does.
};

struct CaptureLimits {
  Duration timeout;
  std::size_t output_bytes = 0;
  int input = -1;  ///< Its standard input, if it is to have one.
};

/// Runs a program without a shell, in a session of its own, so that no signal meant for us or for
/// the terminal reaches it. Whatever happens, it and all that it started have been killed on return.
Capture capture(const std::vector<std::string>& arguments, const CaptureLimits& limits,
                const PollFlag& cancel);

}  // namespace wattlap
