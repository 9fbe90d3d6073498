// A mark that finds no daemon is left in a folder, with its time, for the next daemon to read.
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
  std::int64_t sent_ns = 0;     ///< On the monotonic clock. 0 if unknown.
  std::int64_t gave_up_ns = 0;  ///< When its sender stopped waiting for an answer, if it did.
  std::uint64_t id = 0;         ///< Random, to know a mark that comes twice. 0 if unknown.
  std::optional<uid_t> owner;   ///< Of the job, if an admin named one.
};

/// Whether the daemon at this socket has made a folder for this user, which can be reached from here.
bool can_leave_marks(const std::string& socket);
Result<void> leave_mark(const std::string& socket, const SentMark& sent);

/// The daemon's end. Each job's owner has a folder of their own. The folders are in the state folder, and are
/// reached by a link beside the socket, so that nobody can fill /run with marks.
class MissedMarks {
 public:
  struct Found {
    uid_t user = 0;
    std::vector<SentMark> marks;
    std::vector<std::string> files;
    bool some_unread = false;  ///< A file was damaged, or there were too many.
  };

  /// Makes the link, or logs why it cannot.
  MissedMarks(const StateFolder& state, const std::string& socket);

  /// Whether clients could reach the folders while no daemon ran, and whether they can from now on.
  bool was_reachable() const { return was_reachable_; }
  bool is_reachable() const { return is_reachable_; }

  /// A daemon that is not root can do this for its own user alone.
  void make_folder_for(uid_t user) const;

  Found read(uid_t user) const;

 private:
  std::string folder_;
  bool was_reachable_ = false;
  bool is_reachable_ = false;
};

}  // namespace wattlap
