#include "daemon/policies/policy_actions.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostActionsAtOnce = 64;
constexpr std::size_t kMostActionOutput = 4 * kMebibyte;
constexpr std::size_t kLongestComplaint = 200;

std::string how_it_exited(const Capture& run) {
  if (run.status.signal) return "died of " + signal_name(*run.status.signal);
  const std::string said = shortened(without_secrets(valid_utf8(trim(run.errors))), kLongestComplaint);
  return fmt::format("exited with {}{}{}", run.status.code, run.status.code == 0 || said.empty() ? "" : ": ",
                     run.status.code == 0 ? "" : said);
}

std::string what_diag_found(const Capture& run) {
  const auto result = nlohmann::json::parse(run.output, nullptr, false);
  if (!result.contains("tests")) return how_it_exited(run);
  std::string text = "gave " + result.value("status", "");
  for (const nlohmann::json& test : result["tests"]) {
    if (test.value("status", "") == result.value("status", "") && test.value("status", "") != "pass")
      return fmt::format("{}: {}: {}", text, test.value("name", ""), test.value("message", ""));
  }
  return text;
}

}  // namespace

void PolicyActions::run(std::vector<std::string> command, const std::string& input, Duration timeout,
                        Then then) {
  start(std::move(command), input, timeout, how_it_exited, std::move(then));
}

void PolicyActions::diagnose(int gpu, int level, Duration timeout, Then then) {
  std::vector<std::string> command{own_program(),
                                   "diag",
                                   "--json",
                                   "--level",
                                   std::to_string(level),
                                   "--gpus",
                                   std::to_string(gpu),
                                   "--source",
                                   source_.source,
                                   "--sysfs-root",
                                   source_.sysfs_root,
                                   "--nvml-library",
                                   source_.nvml_library};
  if (source_.amd_smi) command.insert(command.end(), {"--amd-smi", *source_.amd_smi});
  start(std::move(command), "", timeout, what_diag_found, std::move(then));
}

void PolicyActions::start(std::vector<std::string> command, const std::string& input, Duration timeout,
                          Describe describe, Then then) {
  running_.remove_if([](const std::future<void>& each) {
    return each.wait_for(Duration::zero()) == std::future_status::ready;
  });
  if (running_.size() >= kMostActionsAtOnce)
    return then(false, fmt::format("was not run, because {} others are running", kMostActionsAtOnce));
  // A file, and not a pipe, so that a program that never reads it holds nothing up.
  Descriptor file(memfd_create("event", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), input) || lseek(file.get(), 0, SEEK_SET) != 0)
    return then(false, "was not run: " + errno_text());
  running_.push_back(
      std::async(std::launch::async, [this, command = std::move(command), file = std::move(file), timeout,
                                      describe, then = std::move(then)] {
        const Capture run = capture(command, {timeout, kMostActionOutput, file.get()}, cancel_);
        std::string how = "printed too much, and was killed";
        if (run.end == Capture::End::exited) how = describe(run);
        if (run.end == Capture::End::not_started)
          how = "could not be started: " + errno_text(run.start_errno);
        if (run.end == Capture::End::timed_out)
          how = fmt::format("timed out after {:g} s, and was killed", to_seconds(timeout));
        mailbox_.post([then, how, succeeded = run.end == Capture::End::exited && run.status.code == 0] {
          then(succeeded, how);
        });
      }));
}

}  // namespace wattlap
