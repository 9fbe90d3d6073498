// A mark that finds no daemon is left in a folder, with its time, for the next daemon to take.
#pragma once

#include <sys/types.h>

#include <vector>

#include "guardian/state_folder.hpp"
#include "round/mark.hpp"

namespace wattlap {

/// A mark as `job mark` sends it.
struct SentMark {
  std::string job;
  Mark mark;
  std::int64_t sent_ns = 0;  ///< On the monotonic clock. It also tells one mark from another. 0 if unknown.
};

/// Where a client finds the folder of the daemon at this socket.
inline std::string missed_marks_link(const std::string& socket) {
  return socket + ".marks";
}

Result<void> leave_mark(const std::string& socket, const SentMark& sent);

/// The daemon's end. The folder is on the disk, beside the state: anyone may write to it, and must not be
/// able to fill /run that way.
class MissedMarks {
 public:
  struct Found {
    std::string file;
    uid_t user = 0;
    std::optional<SentMark> sent;  ///< Empty for a file that is no mark.
  };

  /// Makes the folder, open to whoever may use the socket, and links to it.
  static Result<void> offer(const StateFolder& state, const std::string& socket, std::optional<gid_t> group);

  explicit MissedMarks(const StateFolder& state);

  /// In the order in which they were sent.
  std::vector<Found> read() const;
  void remove(const std::string& file) const;

 private:
  std::string folder_;
};

}  // namespace wattlap
