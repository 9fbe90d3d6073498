#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "launch/markers/line_scanner.hpp"

namespace wattlap {

/// Follows the files that match some globs, as they appear, grow, are truncated or rotate. What they
/// held when this was made is never seen.
class LogFollower {
 public:
  enum class Change { further_log, log_restarted, log_unread };

  LogFollower(std::vector<std::string> globs, LineScanner scanner, std::function<void(Change)> on_change);

  /// Reads what is new. `last` also takes lines that have no end.
  void poll(bool last = false);

 private:
  struct Log {
    Descriptor file;
    std::size_t glob = 0;
    LineScanner scanner;
    off_t offset = 0;
    std::string tail;  ///< The bytes before `offset`, to tell a file that was rewritten from one that grew.
    std::int64_t modified_ns = 0;
    int looks_changed_in_place = 0;
  };

  void look_at(const std::string& path, std::size_t glob, bool at_start);
  Descriptor open_log(const std::string& path);
  bool wake_if_changed(Log& log, const std::string& path, const struct stat& status);
  void find_logs(bool at_start);
  static bool was_rewritten(Log& log);
  void read_new(Log& log);

  std::vector<std::string> globs_;
  LineScanner scanner_;
  std::function<void(Change)> on_change_;
  std::int64_t started_ns_;
  Instant last_look_ = Clock::now();
  std::map<FileIdentity, Log> logs_;
  std::set<std::string> paths_seen_;
  std::set<std::size_t> globs_written_to_;
};

}  // namespace wattlap
