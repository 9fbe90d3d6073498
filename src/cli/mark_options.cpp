#include "cli/mark_options.hpp"

#include "base/numbers.hpp"

namespace wattlap::cli {
namespace {

Result<void> add_work(Mark& mark, const std::string& text) {
  const auto assignment = parse_assignment(text, "NAME=COUNT");
  if (!assignment) return failure_of(assignment);
  const auto count = parse_number(assignment->second);
  if (!(count >= 0.0)) return fail("'{}' is not a count of 0 or more", assignment->second);
  mark.work[assignment->first] += *count;
  return {};
}

}  // namespace

std::vector<Option> MarkFlags::options() {
  return {{"--name", "TEXT", "Name the window that this mark opens", store(mark_.window_name)},
          repeatable_option("--work", "NAME=COUNT", "Add to the window's counts of work",
                            [this](const std::string& text) { return add_work(mark_, text); }),
          switch_option("--no-wait", "Return before the counters are read", no_wait_)};
}

Result<Mark> MarkFlags::mark_for(const std::string& phase_name) const {
  const auto phase = parse_phase(phase_name);
  if (!phase) return failure_of(phase);
  Mark mark = mark_;
  mark.phase = *phase;
  mark.wait = !no_wait_;
  mark.rank = local_rank_in(own_environment());
  return check_mark(mark).map([&] { return mark; });
}

}  // namespace wattlap::cli
