#include "launch/markers/log_follower.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/file.hpp"

namespace wattlap {
namespace {

constexpr off_t kTailBytes = 256;
constexpr off_t kLogChunkBytes = 262144;
constexpr std::size_t kMostLogsOpen = 256;
/// Further old logs stay closed until they change, so that earlier runs' logs cannot crowd out this one's.
constexpr std::size_t kMostOldLogsOpen = 64;
constexpr std::size_t kMostLogsKnown = 65536;
/// A file system's clock is coarse, and on a network may differ a little from ours.
constexpr std::int64_t kClockSlackNs = 2'000'000'000;

std::int64_t nanoseconds_of(const timespec& time) {
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

std::string bytes_at(const Descriptor& file, off_t from, off_t to) {
  std::string bytes(static_cast<std::size_t>(to - from), '\0');
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), bytes.data(), bytes.size(), from), 0)));
  return bytes;
}

std::string tail_before(const Descriptor& file, off_t offset) {
  return bytes_at(file, std::max<off_t>(offset - kTailBytes, 0), offset);
}

}  // namespace

/// At the limit, the log that has been quiet for longest is closed. It is opened again when it changes.
Descriptor LogFollower::open_log(const std::string& path) {
  std::size_t open_now = 0;
  Log* quietest = nullptr;
  for (auto& [identity, log] : logs_) {
    if (!log.file) continue;
    ++open_now;
    if (quietest == nullptr || log.modified_ns < quietest->modified_ns) quietest = &log;
  }
  if (quietest != nullptr && open_now >= kMostLogsOpen) {
    read_new(*quietest);
    quietest->file.close();
  }
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// Opens a closed log that has changed. False if it is another file, which was given a deleted one's inode.
bool LogFollower::wake_if_changed(Log& log, const std::string& path, const struct stat& status) {
  if (log.file || (status.st_size == log.offset && nanoseconds_of(status.st_mtim) == log.modified_ns))
    return true;
  log.file = open_log(path);
  if (!log.file && errno != ENOENT) on_change_(Change::log_unread);
  if (log.file && tail_before(log.file, log.offset) != log.tail) return false;
  read_new(log);
  return true;
}

LogFollower::LogFollower(std::vector<std::string> globs, LineScanner scanner,
                         std::function<void(Change)> on_change)
    : globs_(std::move(globs)),
      scanner_(std::move(scanner)),
      on_change_(std::move(on_change)),
      started_ns_(read_clocks().realtime_ns) {
  find_logs(true);
}

void LogFollower::poll(bool last) {
  const Instant began = Clock::now();
  // The logs that are known come first, since their last lines belong before a new log's boot.
  for (auto& [identity, log] : logs_) read_new(log);
  std::erase_if(logs_, [](const auto& entry) {
    struct stat status {};
    return entry.second.file && (fstat(entry.second.file.get(), &status) != 0 ||
                                 (status.st_nlink == 0 && status.st_size <= entry.second.offset));
  });
  find_logs(false);
  for (auto& [identity, log] : logs_) {
    if (last) read_new(log);
    if (last) log.scanner.flush();
  }
  last_look_ = began;
}

void LogFollower::look_at(const std::string& path, std::size_t glob, bool at_start) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const bool new_path = paths_seen_.size() < kMostLogsKnown && paths_seen_.insert(path).second;
  const FileIdentity identity{status.st_dev, status.st_ino};
  const auto known = logs_.find(identity);
  if (known != logs_.end() && wake_if_changed(known->second, path, status)) return;
  logs_.erase(identity);
  // An old file that is moved into place is no more this round's than one that was there all along.
  const bool old = at_start || nanoseconds_of(status.st_mtim) < started_ns_ - kClockSlackNs;
  Log log{open_log(path), glob, scanner_, old ? status.st_size : 0};
  if (!log.file && errno == ENOENT) return;
  if (!old && (!log.file || logs_.size() == kMostLogsKnown)) on_change_(Change::log_unread);
  if (logs_.size() == kMostLogsKnown) return;
  log.tail = tail_before(log.file, log.offset);
  log.modified_ns = nanoseconds_of(status.st_mtim);
  if (old && logs_.size() >= kMostOldLogsOpen) log.file.close();
  if (!old && globs_written_to_.contains(glob))
    on_change_(new_path ? Change::further_log : Change::log_restarted);
  read_new(logs_.emplace(identity, std::move(log)).first->second);
}

void LogFollower::find_logs(bool at_start) {
  for (std::size_t glob = 0; glob < globs_.size(); ++glob) {
    for (const std::string& path : paths_matching(globs_[glob])) look_at(path, glob, at_start);
  }
}

bool LogFollower::was_rewritten(Log& log) {
  struct stat status {};
  if (fstat(log.file.get(), &status) != 0) return false;
  if (status.st_size < log.offset ||
      (status.st_size > log.offset && tail_before(log.file, log.offset) != log.tail))
    return true;
  // Rewritten to the same length, it shows only in its time. `touch` sets both times, and an append
  // sets the time just before the length, hence the second look.
  const bool in_place = log.offset > 0 && status.st_size == log.offset &&
                        nanoseconds_of(status.st_mtim) != log.modified_ns &&
                        nanoseconds_of(status.st_atim) != nanoseconds_of(status.st_mtim);
  log.looks_changed_in_place = in_place ? log.looks_changed_in_place + 1 : 0;
  if (!in_place) log.modified_ns = nanoseconds_of(status.st_mtim);
  return log.looks_changed_in_place > 1;
}

void LogFollower::read_new(Log& log) {
  if (!log.file) return;
  if (was_rewritten(log)) {
    log.scanner.flush();
    log.offset = 0;
    log.looks_changed_in_place = 0;
    if (globs_written_to_.contains(log.glob)) on_change_(Change::log_restarted);
  }
  struct stat status {};
  if (fstat(log.file.get(), &status) != 0 || status.st_size <= log.offset) return;
  globs_written_to_.insert(log.glob);
  while (log.offset < status.st_size) {
    const std::string bytes =
        bytes_at(log.file, log.offset, std::min(status.st_size, log.offset + kLogChunkBytes));
    if (bytes.empty()) break;
    log.offset += static_cast<off_t>(bytes.size());
    log.scanner.feed(bytes, last_look_);
  }
  log.tail = tail_before(log.file, log.offset);
  log.modified_ns = nanoseconds_of(status.st_mtim);
}

}  // namespace wattlap
