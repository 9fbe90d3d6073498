#include "cpu/counter_set.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/file.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLargestGroup = 16;
/// A group that needs every register never runs while the kernel's watchdog holds one.
constexpr std::size_t kRegistersLeftFree = 1;
/// The round needs descriptors of its own.
constexpr rlim_t kDescriptorsLeftFree = 128;
/// Counters take turns every few milliseconds, so one that waits this long is shut out.
constexpr std::uint64_t kLongestWaitNs = 200'000'000;
/// A read fails, with ECHILD, while a thread is starting or ending.
constexpr int kMostFailedReads = 20;

bool is_forbidden(int error) {
  return error == EACCES || error == EPERM;
}

std::string why_not_opened(const CpuEvent& event, const CounterTarget& target, int error) {
  if (is_forbidden(error) || error == ENOSYS) {
    return fmt::format(
        "this user may not count {} (kernel.perf_event_paranoid is {}); set that to {}, or grant "
        "CAP_PERFMON, "
        "which a container also needs",
        target.cpu >= 0 ? "each CPU's events" : "a process's events",
        trim(read_file("/proc/sys/kernel/perf_event_paranoid").value_or("unknown")), target.cpu >= 0 ? 0 : 2);
  }
  if (event.registers > 0 && (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)) {
    return fmt::format(
        "this machine has no hardware counter for {}, as most virtual machines have none; turn on the "
        "hypervisor's virtual PMU, or use a model on cpu_time alone",
        event.name);
  }
  return fmt::format("{} cannot be counted: {}", event.name, errno_text(error));
}

/// Like events together, and the clock last.
std::vector<std::size_t> in_reading_order(const std::vector<CpuEvent>& events) {
  std::vector<std::size_t> places(events.size());
  std::iota(places.begin(), places.end(), 0);
  const auto rank = [&](std::size_t place) {
    return std::pair(events[place].is_cpu_time(), events[place].registers == 0);
  };
  std::stable_sort(places.begin(), places.end(),
                   [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
  return places;
}

bool leaves_too_few(const Descriptor& newest) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(newest.get()) + kDescriptorsLeftFree > limit.rlim_cur;
}

}  // namespace

std::optional<double> SharedCount::scaled_since(const SharedCount& earlier) const {
  if (value < earlier.value) return std::nullopt;
  const auto counted = static_cast<double>(value - earlier.value);
  if (enabled_ns <= earlier.enabled_ns) return counted;
  if (running_ns <= earlier.running_ns) return std::nullopt;
  return counted * static_cast<double>(enabled_ns - earlier.enabled_ns) /
         static_cast<double>(running_ns - earlier.running_ns);
}

Result<CounterSet> CounterSet::open(const std::vector<CpuEvent>& events, const CounterTarget& target) {
  CounterSet set;
  set.is_of_cpu_ = target.cpu >= 0;
  std::size_t registers_in_group = 0;
  const CpuEvent* last = nullptr;
  for (const std::size_t place : in_reading_order(events)) {
    const CpuEvent& event = events[place];
    // A thread's counter is enabled just while the thread runs, so any one of them tells its CPU time. That
    // spares a read, which interrupts the thread's CPU.
    if (event.is_cpu_time()) set.clock_places_.push_back(place);
    if (event.is_cpu_time() && last != nullptr) continue;
    // Software events are not grouped with others, or they too would have to take turns.
    const bool is_like_last = last != nullptr && (event.registers == 0) == (last->registers == 0);
    const bool joins = is_like_last && set.group_sizes_.back() < kLargestGroup &&
                       (event.registers == 0 ||
                        registers_in_group + event.registers + kRegistersLeftFree <= counter_registers());
    const bool joined = joins && set.add(event, target, true);
    if (const auto added = joined ? Result<void>() : set.add(event, target, false); !added)
      return failure_of(added);
    registers_in_group = event.registers + (joined ? registers_in_group : 0);
    if (!event.is_cpu_time()) set.members_.back().place = place;
    last = &event;
  }
  // A member that joined a running group would not count until its thread was next scheduled.
  if (target.reach == CounterTarget::Reach::later_commands) return set;
  std::size_t leader = 0;
  for (const std::size_t size : set.group_sizes_)
    ioctl(set.members_[std::exchange(leader, leader + size)].counter.get(), PERF_EVENT_IOC_ENABLE, 0);
  return set;
}

Result<void> CounterSet::add(const CpuEvent& event, const CounterTarget& target, bool joins_group) {
  using Reach = CounterTarget::Reach;
  perf_event_attr attributes{.type = event.type, .size = sizeof attributes, .config = event.config};
  attributes.config1 = event.config1;
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  if (target.reach != Reach::alone) attributes.inherit = 1;
  if (target.reach == Reach::later_threads) attributes.inherit_thread = 1;
  if (!joins_group) attributes.disabled = 1;
  if (!joins_group && target.reach == Reach::later_commands) attributes.enable_on_exec = 1;
  const int leader = joins_group ? members_[members_.size() - group_sizes_.back()].counter.get() : -1;
  const auto try_to_open = [&] {
    return Descriptor(static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, target.thread, target.cpu, leader, PERF_FLAG_FD_CLOEXEC)));
  };
  Descriptor counter = try_to_open();
  if (!counter && errno == EINVAL && target.reach == Reach::later_threads) {
    attributes.inherit = attributes.inherit_thread = 0;  // Before Linux 5.13.
    counter = try_to_open();
  }
  if (!counter && is_forbidden(errno)) {
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    counter = try_to_open();
    lacks_kernel_ = lacks_kernel_ || !event.is_cpu_time();
  }
  if (!counter) return fail("{}", why_not_opened(event, target, errno));
  if (leaves_too_few(counter)) return fail("the counters need more open files than 'ulimit -Hn' allows");
  members_.push_back({std::move(counter)});
  if (!joins_group) group_sizes_.push_back(0);
  ++group_sizes_.back();
  return {};
}

bool CounterSet::read_group(std::size_t first, std::size_t size, std::span<double> counts, bool& in_turns) {
  struct {
    std::uint64_t size;
    std::uint64_t enabled_ns;
    std::uint64_t running_ns;
    std::array<std::uint64_t, kLargestGroup> values;
  } group{};
  // The counts are running totals, so one read that fails loses nothing.
  int& failures = members_[first].failed_reads;
  if (read(members_[first].counter.get(), &group, sizeof group) <= 0 || group.size != size)
    return ++failures < kMostFailedReads;
  failures = 0;
  if (first == 0) enabled_ns_ = std::max(enabled_ns_, group.enabled_ns);
  // A CPU's clock stops for good once it has been offline.
  bool whole = !is_of_cpu_ || group.enabled_ns > members_[first].last.enabled_ns;
  for (std::size_t index = 0; index < size; ++index) {
    Member& member = members_[first + index];
    const SharedCount now{group.values.at(index), group.enabled_ns, group.running_ns};
    const std::uint64_t enabled_ns = now.enabled_ns - std::min(member.last.enabled_ns, now.enabled_ns);
    const auto count = now.scaled_since(member.last);
    in_turns = in_turns || now.running_ns < now.enabled_ns - now.enabled_ns / 100;
    // Time in which it never ran is kept for the next reading, which scales over it.
    if (count) member.last = now;
    if (member.place) counts[*member.place] += count.value_or(0);
    whole = whole && (count || enabled_ns < kLongestWaitNs);
  }
  return whole;
}

bool CounterSet::add_to(std::span<double> counts, bool& in_turns) {
  bool whole = true;
  std::size_t first = 0;
  const std::uint64_t before_ns = enabled_ns_;
  for (const std::size_t size : group_sizes_) {
    whole = read_group(std::exchange(first, first + size), size, counts, in_turns) && whole;
    // Most threads sleep, and what has not run has counted nothing.
    if (enabled_ns_ == before_ns) break;
  }
  for (const std::size_t place : clock_places_)
    counts[place] += static_cast<double>(enabled_ns_ - before_ns) / 1e9;
  return whole;
}

}  // namespace wattlap
