#include "device/amdsmi/program.hpp"

#include <algorithm>
#include <cstring>

#include "base/capture.hpp"
#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "device/rocm_programs.hpp"

namespace wattlap::amdsmi {
namespace {

constexpr std::size_t kMostOutputBytes = 64 * kMebibyte;
/// A process blocked inside the driver cannot be killed, so a long round must not keep adding them.
constexpr int kMostStuckProcesses = 4;

/// The wording differs between versions, but each names the flag or calls a parameter invalid.
bool refuses_a_flag(const Capture& run, const std::vector<std::string>& flags) {
  constexpr std::size_t kBytesSearched = 8192;
  const std::string said = to_lower(run.errors + run.output.substr(0, kBytesSearched));
  const auto mentions = [&](std::string_view words) { return said.find(words) != std::string::npos; };
  // The library has an "invalid parameters" error of its own, which may pass.
  if (mentions("amdsmi_status") || mentions("\"code\": -10")) return false;
  return mentions("parameter") || mentions("unrecognized") ||
         std::any_of(flags.begin(), flags.end(), mentions);
}

/// What went wrong with a process that did not run to its end.
std::optional<CallError> interruption(const Capture& run, const std::string& what, const std::string& path,
                                      Duration timeout) {
  switch (run.end) {
    case Capture::End::not_started:
      return CallError{.message =
                           fmt::format("cannot run amd-smi as '{}': {}", path, errno_text(run.start_errno))};
    case Capture::End::timed_out:
      return CallError{CallError::Kind::timed_out,
                       fmt::format("{} timed out after {:g} s and was killed", what, to_seconds(timeout))};
    case Capture::End::too_much_output:
      return CallError{.message = fmt::format("{} printed more than {} MiB and was killed", what,
                                              kMostOutputBytes / kMebibyte)};
    case Capture::End::cancelled:
      return CallError{.message = what + " was still blocked as the round closed"};
    case Capture::End::exited:
      break;
  }
  if (run.status.signal)
    return CallError{.message = fmt::format("{} died of {}", what, signal_name(*run.status.signal))};
  return std::nullopt;
}

}  // namespace

Program::Program(const std::optional<std::string>& path, Duration timeout)
    : path_(path ? path : find_rocm_program("amd-smi")), timeout_(timeout) {}

bool Program::is_installed() const {
  return path_ && (is_regular_file(*path_) || find_program(*path_, variable("PATH").value_or("")));
}

template <typename Entry>
Call<Entry> Program::call(const std::string& command, const std::vector<std::string>& flags,
                          Result<Output<Entry>> (*parse)(std::string_view), const PollFlag& cancel) {
  ReadSpan span{Clock::now(), Clock::now()};
  const auto failed = [&](CallError error) {
    return Call<Entry>{span, tl::unexpected<CallError>(std::move(error))};
  };
  if (!path_)
    return failed({.message = "amd-smi was not found on PATH or in /opt/rocm; name it with --amd-smi"});
  if (stuck_processes_ >= kMostStuckProcesses) {
    return failed({.message = "earlier amd-smi processes are stuck in the driver, so no more are started"});
  }

  std::vector<std::string> arguments{*path_, command};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  arguments.emplace_back("--json");
  const Capture run = capture(arguments, {timeout_, kMostOutputBytes}, cancel);
  span.ended = Clock::now();
  if (run.stuck) ++stuck_processes_;

  const std::string what = "amd-smi " + command;
  if (auto error = interruption(run, what, *path_, timeout_)) return failed(std::move(*error));
  auto output = parse(run.output);
  if (output && run.status.code == 0) return {span, std::move(*output)};

  const auto kind =
      !output && refuses_a_flag(run, flags) ? CallError::Kind::flag_refused : CallError::Kind::failed;
  const std::string complaint = error_sentence(run.errors);
  if (run.status.code == 0) {
    const bool explained = trim(run.output).empty() && !complaint.empty();
    return failed(
        {kind, fmt::format("{} {}", what, explained ? "failed: " + complaint : output.error().message)});
  }
  const std::string reason = complaint.empty() && !output ? error_sentence(run.output) : complaint;
  return failed({kind, fmt::format("{} exited with {}{}{}", what, run.status.code, reason.empty() ? "" : ": ",
                                   reason)});
}

Call<MetricEntry> Program::metric(const std::vector<std::string>& flags, const PollFlag& cancel) {
  return call("metric", flags, parse_metric, cancel);
}

Call<HealthEntry> Program::health(const std::string& command, const std::vector<std::string>& flags,
                                  const PollFlag& cancel) {
  return call(command, flags, command == "xgmi" ? parse_links : parse_health, cancel);
}

Call<LimitsEntry> Program::cap_limits(const PollFlag& cancel) {
  return call("static", {"--limit"}, parse_limits, cancel);
}

Call<LimitsEntry> Program::clock_limits(const PollFlag& cancel) {
  return call("metric", {"--clock", "--perf-level"}, parse_limits, cancel);
}

Result<std::string> Program::change(const std::string& command, int device,
                                    const std::vector<std::string>& flags) {
  // Without -g it would change every card.
  std::vector<std::string> arguments{path_.value_or("amd-smi"), command, "-g", std::to_string(device)};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  arguments.emplace_back("--json");
  const Capture run = capture(arguments, {timeout_, kMebibyte}, PollFlag());
  const std::string what = fmt::format("amd-smi {} {}", command, join(flags, " "));
  if (const auto error = interruption(run, what, arguments.front(), timeout_))
    return fail("{}", error->message);

  const std::string said = change_sentence(run.output, run.errors);
  const std::string all = to_lower(run.errors + run.output);
  for (const char* sign : {"permission", "no_perm", "elevation", "as root"}) {
    if (all.find(sign) != std::string::npos) return fail(std::errc::permission_denied, "amd-smi needs root");
  }
  if (run.status.code != 0) return fail("{} exited with {}: {}", what, run.status.code, said);
  return said;
}

Call<IdentityEntry> Program::list(const PollFlag& cancel) {
  return call("list", {}, parse_list, cancel);
}

Call<ProcessEntry> Program::process(const PollFlag& cancel) {
  return call("process", {}, parse_process, cancel);
}

Call<IdentityEntry> Program::static_info(const std::vector<std::string>& flags, const PollFlag& cancel) {
  return call("static", flags, parse_static, cancel);
}

}  // namespace wattlap::amdsmi
