#include "cpu/process_counters.hpp"

#include <algorithm>
#include <ctime>
#include <functional>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

/// Less than this is not worth a search.
constexpr double kLeastMissedSec = 5e-4;
/// The kernel takes its counters off a set-uid program, so that such a one never shows as missed time.
constexpr Duration kLongestWithoutSearch = std::chrono::milliseconds(250);
constexpr double kLeastUncountedSec = 0.05;
/// Searching for new processes takes no more than one part in this of a core.
constexpr int kSearchRestFactor = 200;
/// Processes start in bursts, so rest that was taken earlier counts, up to this much.
constexpr Duration kRestSaved = std::chrono::seconds(10);

std::optional<double> cpu_clock_sec(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return std::nullopt;
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

Duration own_thread_time() {
  return std::chrono::nanoseconds(nanoseconds_on(CLOCK_THREAD_CPUTIME_ID));
}

std::vector<pid_t> numbers_in(const std::string& folder) {
  std::vector<pid_t> numbers;
  for (const std::string& name : list_folder(folder)) {
    if (const auto number = parse_integer<pid_t>(name)) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Result<ProcessCounters> ProcessCounters::open(std::vector<CpuEvent> events, bool starts_command) {
  const bool needs_only_time = std::all_of(events.begin(), events.end(), std::mem_fn(&CpuEvent::is_cpu_time));
  const CpuEvent cpu_time = *find_event(kCpuTime);
  events.push_back(cpu_time);
  allow_many_descriptors();
  const auto trial = CounterSet::open(events, {.thread = 0});
  if (!trial && !needs_only_time) return failure_of(trial);

  ProcessCounters counters;
  counters.missed_.resize(events.size());
  counters.events_ = std::move(events);
  counters.starts_command_ = starts_command;
  for (const pid_t pid : starts_command ? numbers_in("/proc") : std::vector<pid_t>())
    counters.strangers_.insert(pid);
  counters.may_count_ = trial.has_value();
  counters.lacks_kernel_ = trial && trial->lacks_kernel();
  auto whole = starts_command ? CounterSet::open(counters.events_,
                                                 {.thread = 0, .reach = CounterTarget::Reach::later_commands})
                              : fail("wattlap did not start the command");
  if (whole) counters.whole_command_ = std::move(*whole);
  if (!whole)
    counters.why_missed_ =
        "each process's last moments, and very brief processes, are not counted: " + whole.error().message;
  return counters;
}

void ProcessCounters::follow(pid_t pid, Instant now) {
  Process process{.name = process_name(pid).value_or(""), .found = now, .next_look = now};
  // Before the counters open, or some time would count twice.
  const double used_sec = cpu_clock_sec(pid).value_or(0);
  process.counted_sec = used_sec;
  if (starts_command_ && may_count_) process.uncounted_sec = used_sec;
  if (!starts_command_) process.clock_sec = used_sec;
  for (const pid_t thread :
       may_count_ ? numbers_in(fmt::format("/proc/{}/task", pid)) : std::vector<pid_t>()) {
    auto set = CounterSet::open(events_, {.thread = thread, .reach = CounterTarget::Reach::later_threads});
    if (set) process.threads.push_back(std::move(*set));
  }
  processes_[pid] = std::move(process);
  strangers_.erase(pid);
}

void ProcessCounters::find_new(Instant now) {
  const Duration began = own_thread_time();
  std::set<pid_t> still_strangers;
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : numbers_in("/proc")) {
    if (processes_.contains(pid)) continue;
    still_strangers.insert(pid);
    if (strangers_.contains(pid)) continue;
    if (const auto process = inspect_process(pid); process && !process->ended)
      children.emplace(process->parent, pid);
  }
  strangers_ = std::move(still_strangers);
  std::vector<pid_t> family;
  for (const auto& [pid, process] : processes_) family.push_back(pid);
  for (std::size_t index = 0; index < family.size(); ++index) {
    for (auto [child, end] = children.equal_range(family[index]); child != end; ++child) {
      follow(child->second, now);
      family.push_back(child->second);
    }
  }
  last_search_ = now;
  missed_since_search_sec_ = 0;
  next_search_ = std::max(next_search_, now - kRestSaved) + kSearchRestFactor * (own_thread_time() - began);
}

void ProcessCounters::look_at(pid_t pid, Process& process, Instant now) {
  // A process takes its real name at exec, soon after it appears.
  const auto name = process_name(pid);
  process.name = name.value_or(process.name);
  process.ended = !name;
  process.next_look = now + std::min<Duration>(now - process.found, std::chrono::seconds(1));
}

bool ProcessCounters::read_process(pid_t pid, Process& process, Instant now, ProcessCounts& counted,
                                   bool& in_turns) {
  counted = {.pid = pid, .counts = std::vector<double>(events_.size())};
  const bool looks = now >= process.next_look;
  if (looks) look_at(pid, process, now);
  const double used_sec =
      looks || !may_count_ ? std::max(cpu_clock_sec(pid).value_or(0), process.clock_sec) : 0;
  bool whole = true;
  for (CounterSet& thread : process.threads) whole = thread.add_to(counted.counts, in_turns) && whole;
  if (!may_count_)
    std::fill(counted.counts.begin(), counted.counts.end(),
              used_sec - std::exchange(process.clock_sec, used_sec));
  counted.name = process.name;
  counted.cpu_sec = counted.counts.back();
  process.counted_sec += counted.cpu_sec;
  if (used_sec > 1.2 * process.counted_sec + kLeastUncountedSec && !why_missed_)
    why_missed_ = fmt::format("{} ({}) ran without being counted, as set-uid programs and their children do",
                              process.name, pid);
  for (std::size_t event = 0; event < missed_.size(); ++event) missed_[event] -= counted.counts[event];
  return whole;
}

void ProcessCounters::share_out_missed(std::vector<ProcessCounts>& all) {
  const auto give = [&](pid_t pid, const std::string& name, double seconds) {
    if (seconds <= 0) return;
    auto to =
        std::find_if(all.begin(), all.end(), [&](const ProcessCounts& each) { return each.pid == pid; });
    if (to == all.end()) to = all.insert(to, {pid, name, 0, std::vector<double>(events_.size())});
    to->cpu_sec += seconds;
    const double share = seconds / missed_.back();
    for (std::size_t event = 0; event < missed_.size(); ++event) {
      const double count = std::max(missed_[event], 0.0) * share;
      to->counts[event] += count;
      missed_[event] -= count;
    }
  };
  for (auto& [pid, process] : processes_)
    give(pid, process.name, std::min(std::exchange(process.uncounted_sec, 0), missed_.back()));
  give(0, "", missed_.back());
  // The processes' own counters can see what the command's do not, and that debt would hide later misses.
  if (missed_.back() < -kLeastUncountedSec) std::fill(missed_.begin(), missed_.end(), 0);
}

std::optional<std::vector<ProcessCounts>> ProcessCounters::read(Instant now, bool& in_turns) {
  // First, so that time which passes between the reads never looks missed.
  bool whole = !whole_command_ || whole_command_->add_to(missed_, in_turns);
  std::vector<ProcessCounts> all;
  for (auto& [pid, process] : processes_) {
    whole = read_process(pid, process, now, all.emplace_back(), in_turns) && whole;
    const std::vector<double>& counts = all.back().counts;
    if (std::count(counts.begin(), counts.end(), 0.0) == std::ssize(counts)) all.pop_back();
  }
  missed_since_search_sec_ += std::max(missed_.back(), 0.0);
  const bool wants_search = !whole_command_ || missed_since_search_sec_ > kLeastMissedSec ||
                            now > last_search_ + kLongestWithoutSearch;
  if (wants_search && now >= next_search_ && !processes_.empty()) find_new(now);
  if (whole_command_) share_out_missed(all);
  std::erase_if(processes_, [](const auto& entry) { return entry.second.ended; });
  return whole ? std::optional(std::move(all)) : std::nullopt;
}

}  // namespace wattlap
