#include "cli/mark_options.hpp"

#include <sys/resource.h>

#include "base/clock.hpp"
#include "base/numbers.hpp"

namespace wattlap::cli {
namespace {

/// Loading this program takes milliseconds, which are no part of the window that the mark closes. Its CPU
/// time is the least that it can have taken, unless it came through exec from a shell that has run other
/// commands.
double seconds_to_start() {
  rusage children{};
  if (getrusage(RUSAGE_CHILDREN, &children) != 0 || children.ru_maxrss > 0) return 0;
  return static_cast<double>(nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID)) / 1e9;
}

Result<void> add_work(Mark& mark, const std::string& text) {
  const auto assignment = parse_assignment(text, "NAME=COUNT");
  if (!assignment) return failure_of(assignment);
  const auto count = parse_number(assignment->second);
  if (!(count >= 0.0)) return fail("'{}' is not a count of 0 or more", assignment->second);
  mark.work[assignment->first] += *count;
  return {};
}

Result<void> add_latency(Mark& mark, const std::string& text) {
  return parse_assignment(text, "NAME=MS").and_then([&](const auto& latency) -> Result<void> {
    const auto ms = parse_number(latency.second);
    if (!ms) return fail("'{}' is not a number of milliseconds", latency.second);
    mark.latency_ms[latency.first] = *ms;
    return {};
  });
}

}  // namespace

std::vector<Option> MarkFlags::options() {
  return {{"--name", "TEXT", "Name the window that this mark opens", store(mark_.window_name)},
          repeatable_option("--work", "NAME=COUNT", "Add to the window's counts of work",
                            [this](const std::string& text) { return add_work(mark_, text); }),
          repeatable_option("--latency", "NAME=MS", "One of the window's latencies",
                            [this](const std::string& text) { return add_latency(mark_, text); }),
          switch_option("--no-wait", "Return before the counters are read", no_wait_)};
}

Result<Mark> MarkFlags::mark_for(const std::string& phase_name) const {
  const auto phase = parse_phase(phase_name);
  if (!phase) return failure_of(phase);
  Mark mark = mark_;
  mark.phase = *phase;
  mark.wait = !no_wait_;
  mark.took_sec = seconds_to_start();
  mark.rank = local_rank_in(own_environment());
  return check_mark(mark).map([&] { return mark; });
}

}  // namespace wattlap::cli
