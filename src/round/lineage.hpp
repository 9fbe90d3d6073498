#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

#include "base/saved.hpp"

namespace wattlap {

/// Where a process that holds a card comes from.
struct Descent {
  bool is_commands = false;
  /// The process at the top of its job. Empty if it cannot be seen, as the host's cannot from a container.
  std::optional<pid_t> job;

  WATTLAP_SAVED(is_commands, job)
};

/// Tells the command's processes from strangers', through /proc.
class Lineage {
 public:
  /// This process and its descendants are the command's, save those under `others`.
  void add_root(pid_t root, const std::set<pid_t>& others = {});

  /// Ask while the process lives. The answer is remembered.
  Descent of(pid_t pid);

 private:
  std::set<pid_t> roots_;
  std::set<pid_t> others_;
  std::map<pid_t, Descent> known_;
};

}  // namespace wattlap
