#include <sys/resource.h>

#include <memory>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/mark_options.hpp"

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

Result<int> send_to_round(const MarkFlags& flags, const std::vector<std::string>& operands) {
  if (operands.size() != 1) return fail("name one phase: boot, warmup, measured, finished or eval");
  auto mark = flags.mark_for(operands.front());
  if (!mark) return failure_of(mark);
  mark->took_sec = seconds_to_start();

  // Telemetry never fails the benchmark, so a mark that is lost is only a warning.
  const auto socket = variable(kSocketVariable);
  if (const auto sent = socket ? send_mark(*socket, *mark) : Result<void>(); !sent) {
    log::warning(fmt::format("the mark did not reach the round at {}: {}", *socket, sent.error().message));
  }
  return kDone;
}

}  // namespace

CommandSpec mark_command() {
  const auto settings = std::make_shared<MarkFlags>();
  return {.name = "mark",
          .group = kEverydayGroup,
          .summary = "From inside a round: enter a phase. Outside one, do nothing",
          .examples =
              "  wattlap mark measured --name concurrency-64\n"
              "  wattlap mark finished --work output_tokens=4096",
          .operands = {"PHASE", "boot, warmup, measured, finished or eval"},
          .options = settings->options(),
          .run = [settings](const std::vector<std::string>& operands) {
            return send_to_round(*settings, operands);
          }};
}

}  // namespace wattlap::cli
