#include "launch/pause_watch.hpp"

#include <fmt/core.h>

#include <ctime>

#include "base/process.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostProcessesWatched = 256;
constexpr int kTimesItsCostBetweenLooks = 500;
/// A freezer sends no signal, so then only a far longer delay than a busy machine's tells of it.
constexpr Duration kDelayAfterStop = 20ms;
constexpr Duration kDelayAfterFreeze = 2s;

Gap pause_of(const std::string& who, Instant from, Instant to) {
  return {from, to,
          make_warning(Warn::suspended, {},
                       fmt::format("{} was stopped inside a window, for up to {}", who,
                                   wording::seconds(to_seconds(to - from))))};
}

}  // namespace

std::vector<Gap> PauseWatch::look(std::optional<pid_t> root, bool continued) {
  const Instant now = Clock::now();
  const std::int64_t cpu_ns = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
  std::vector<Gap> pauses;
  const bool we_were_stopped = now - next_look() > (continued ? kDelayAfterStop : kDelayAfterFreeze);
  if (root && we_were_stopped)
    pauses.push_back(pause_of("wattlap, and maybe the command with it,", last_look_, now));

  std::map<pid_t, Instant> stopped;
  std::vector<pid_t> family;
  if (root) family.push_back(*root);
  for (std::size_t index = 0; index < std::min(family.size(), kMostProcessesWatched); ++index) {
    const pid_t pid = family[index];
    const auto since = stopped_since_.extract(pid);
    const auto process = inspect_process(pid);
    if (process && process->stopped) {
      stopped[pid] = since ? since.mapped() : last_look_;
    } else if (since && (index == 0 || (process && !process->ended))) {
      // A background process that was stopped and never went on held nothing up.
      const std::string who = index == 0 ? "the command" : fmt::format("the command's process {}", pid);
      pauses.push_back(pause_of(who, since.mapped(), we_were_stopped ? last_look_ : now));
    }
    for (const pid_t child : children_of(pid)) family.push_back(child);
  }
  stopped_since_ = std::move(stopped);
  last_look_ = now;
  child_changed_ = false;
  period_ = std::max<Duration>(
      kShortestPeriod,
      kTimesItsCostBetweenLooks * std::chrono::nanoseconds(nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_ns));
  return pauses;
}

}  // namespace wattlap
