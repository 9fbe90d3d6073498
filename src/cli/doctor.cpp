#include <unistd.h>

#include <memory>

#include "base/log.hpp"
#include "cli/card_options.hpp"
#include "cli/commands.hpp"
#include "guardian/state_folder.hpp"
#include "inspect/bundle.hpp"
#include "inspect/settings_findings.hpp"
#include "render/doctor_view.hpp"

namespace wattlap::cli {
namespace {

struct DoctorSettings {
  SourceOptions source;
  std::optional<CardList> gpus;
  std::optional<std::string> bundle;
  std::string state_dir = kDefaultLockFolder;
  bool json = false;
};

Result<int> doctor(const DoctorSettings& settings, const std::vector<std::string>& operands) {
  if (!operands.empty()) return fail("'{}' has no place here; see 'wattlap doctor --help'", operands.front());
  if (const auto ready = settings.bundle ? prepare_bundle_folder(*settings.bundle) : Result<void>(); !ready)
    return failure_of(ready);
  auto examination = examine(settings.source, settings.gpus);
  if (!examination) return failure_of(examination);
  look_for_journals(settings.state_dir, examination->problems);
  const auto printed =
      write_all(STDOUT_FILENO, settings.json ? doctor_json(*examination) : doctor_text(*examination));
  if (!printed) return fail("cannot write to stdout: {}", printed.error().message);
  if (settings.bundle) {
    if (const auto saved =
            save_bundle(*settings.bundle, settings.source, *examination, doctor_json(*examination));
        !saved)
      return failure_of(saved);
    log::note(fmt::format("saved the raw outputs, without serial numbers, in {}", *settings.bundle));
  }
  if (!examination->reads_a_card()) return kNotJudged;
  return examination->sources_disagree() ? kFailed : kDone;
}

}  // namespace

CommandSpec doctor_command() {
  const auto settings = std::make_shared<DoctorSettings>();
  return {
      .name = "doctor",
      .group = kNodeGroup,
      .summary = "What this host can measure and set, and how to mend what it cannot",
      .examples = "  wattlap doctor\n  wattlap doctor --bundle for-bug-report/",
      .options = joined(
          {{"--bundle", "DIR", "Also save the raw outputs, without serial numbers", store(settings->bundle)},
           switch_option("--json", "Print one JSON document", settings->json),
           state_dir_option(settings->state_dir)},
          card_options(settings->source, settings->gpus)),
      .run = [settings](const std::vector<std::string>& operands) { return doctor(*settings, operands); }};
}

}  // namespace wattlap::cli
