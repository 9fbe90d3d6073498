#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "cpu/events.hpp"

namespace wattlap {

/// What is counted.
struct CounterTarget {
  enum class Reach {
    alone,          ///< That CPU, or that thread.
    later_threads,  ///< Also the threads that it starts.
    later_commands  ///< Not the thread, but all that its children do once they have called exec.
  };

  pid_t thread = -1;
  int cpu = -1;
  Reach reach = Reach::alone;
};

/// One reading of a counter that may have had to share its register.
struct SharedCount {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;

  /// What it would have counted since `earlier`, had it run throughout. Nothing if it never ran.
  std::optional<double> scaled_since(const SharedCount& earlier) const;
};

/// Some events of one CPU or thread, through perf_event_open. CPU time comes in seconds.
class CounterSet {
 public:
  /// The error says what is lacking, and how to mend it.
  static Result<CounterSet> open(const std::vector<CpuEvent>& events, const CounterTarget& target);

  /// Adds each event's count since the last call, and sets `in_turns` if counters had to share registers.
  /// False if it cannot be read, or has gone long without a register.
  bool add_to(std::span<double> counts, bool& in_turns);

  /// This user may not count what the kernel does.
  bool lacks_kernel() const { return lacks_kernel_; }

 private:
  struct Member {
    Descriptor counter;
    std::optional<std::size_t> place;  ///< Among the events that were asked for.
    SharedCount last;
    int failed_reads = 0;
  };

  Result<void> add(const CpuEvent& event, const CounterTarget& target, bool joins_group);
  bool read_group(std::size_t first, std::size_t size, std::span<double> counts, bool& in_turns);

  std::vector<Member> members_;
  std::vector<std::size_t> group_sizes_;  ///< A group is read in one call, and scheduled as one.
  std::vector<std::size_t> clock_places_;
  std::uint64_t enabled_ns_ = 0;
  bool is_of_cpu_ = false;
  bool lacks_kernel_ = false;
};

}  // namespace wattlap
