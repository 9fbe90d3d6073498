#include "launch/mark.hpp"

#include <memory>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "cli/commands.hpp"

namespace wattlap::cli {
namespace {

struct MarkSettings {
  Mark mark;
  bool no_wait = false;
};

Result<void> add_work(Mark& mark, const std::string& text) {
  const auto assignment = parse_assignment(text, "NAME=COUNT");
  if (!assignment) return failure_of(assignment);
  const auto count = parse_number(assignment->second);
  if (!(count >= 0.0)) return fail("'{}' is not a count of 0 or more", assignment->second);
  mark.work[assignment->first] += *count;
  return {};
}

Result<int> run(MarkSettings& settings, const std::vector<std::string>& operands) {
  if (operands.size() != 1) return fail("name one phase: boot, warmup, measured, finished or eval");
  const auto phase = parse_phase(operands.front());
  if (!phase) return failure_of(phase);
  Mark& mark = settings.mark;
  mark.phase = *phase;
  mark.wait = !settings.no_wait;
  mark.rank = local_rank_in(own_environment());
  if (const auto valid = check_mark(mark); !valid) return failure_of(valid);

  // Telemetry never fails the benchmark, so a mark that is lost is only a warning.
  const auto socket = variable(kSocketVariable);
  if (const auto sent = socket ? send_mark(*socket, mark) : Result<void>(); !sent) {
    log::warning(fmt::format("the mark did not reach the round at {}: {}", *socket, sent.error().message));
  }
  return kDone;
}

}  // namespace

CommandSpec mark_command() {
  const auto settings = std::make_shared<MarkSettings>();
  Mark& mark = settings->mark;
  return {.name = "mark",
          .group = kEverydayGroup,
          .summary = "From inside a round: enter a phase. Outside one, do nothing",
          .examples =
              "  wattlap mark measured --name concurrency-64\n"
              "  wattlap mark finished --work output_tokens=4096",
          .operands = {"PHASE", "boot, warmup, measured, finished or eval"},
          .options = {{"--name", "TEXT", "Name the window that this mark opens", store(mark.window_name)},
                      repeatable_option("--work", "NAME=COUNT", "Add to the round's counts of work",
                                        [&mark](const std::string& text) { return add_work(mark, text); }),
                      switch_option("--no-wait", "Return before the counters are read", settings->no_wait)},
          .run = [settings](const std::vector<std::string>& operands) { return run(*settings, operands); }};
}

}  // namespace wattlap::cli
