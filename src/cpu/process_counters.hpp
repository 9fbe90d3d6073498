#pragma once

#include <map>
#include <set>

#include "cpu/counter_set.hpp"

namespace wattlap {

/// What one process did since the last reading.
struct ProcessCounts {
  pid_t pid = 0;  ///< 0 for those that ended before they were found.
  std::string name;
  double cpu_sec = 0;
  std::vector<double> counts;
};

/// Counts some events for each process of a command.
///
/// A process gets counters of its own once it is found. One more set follows the whole command, so what
/// they missed is known, and is shared by CPU time among the newly found and those that ended unseen.
class ProcessCounters {
 public:
  /// With `starts_command`, call it on the thread that is about to start the command.
  static Result<ProcessCounters> open(std::vector<CpuEvent> events, bool starts_command);

  void follow(pid_t pid, Instant now);

  /// Those that ran. Nothing if a counter is unread.
  std::optional<std::vector<ProcessCounts>> read(Instant now, bool& in_turns);

  /// What may have gone uncounted, and why.
  const std::optional<std::string>& what_is_missed() const { return why_missed_; }
  bool lacks_kernel() const { return lacks_kernel_; }

 private:
  struct Process {
    std::string name;
    std::vector<CounterSet> threads;
    Instant found;
    Instant next_look;
    double uncounted_sec = 0;  ///< What it had used when it was found.
    double counted_sec = 0;    ///< That, and all since.
    double clock_sec = 0;      ///< Its own CPU clock, which serves where nothing may be counted.
    bool ended = false;
  };

  void find_new(Instant now);
  bool read_process(pid_t pid, Process& process, Instant now, ProcessCounts& counted, bool& in_turns);
  static void look_at(pid_t pid, Process& process, Instant now);
  void share_out_missed(std::vector<ProcessCounts>& all);

  std::vector<CpuEvent> events_;  ///< The model's, and then CPU time.
  bool may_count_ = true;
  bool starts_command_ = false;
  bool lacks_kernel_ = false;
  std::optional<std::string> why_missed_;
  std::optional<CounterSet> whole_command_;
  std::map<pid_t, Process> processes_;
  std::set<pid_t> strangers_;
  Instant next_search_;
  Instant last_search_;
  double missed_since_search_sec_ = 0;
  std::vector<double> missed_;  ///< By event: the command's count, less what its processes have been given.
};

}  // namespace wattlap
