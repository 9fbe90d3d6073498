#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/file.hpp"
#include "base/json_writer.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/card_options.hpp"
#include "cli/commands.hpp"
#include "cli/control_options.hpp"
#include "cli/result_output.hpp"
#include "guardian/journal.hpp"

namespace wattlap::cli {
namespace {

using Outcomes = std::vector<GuardianLink::Restored>;

struct RestoreSettings {
  GuardianOptions guardian;
  bool json = false;
};

Result<Outcomes> restore_all(const GuardianOptions& options) {
  // With nothing to do, no rights are needed. Only root can tell what a closed folder holds.
  const bool can_look = access(options.state_dir.c_str(), R_OK | X_OK) == 0 || errno == ENOENT;
  if (!options.sudo && can_look && journals_in(list_folder(options.state_dir)).empty()) return {};
  if (options.sudo && options.state_dir != kDefaultLockFolder)
    log::warning(fmt::format(
        "through sudo the guardian looks only in {}; for {}, run 'sudo wattlap restore --state-dir ...'",
        kDefaultLockFolder, options.state_dir));
  return GuardianLink::start(options, true).and_then([](const auto& link) {
    return link->restore_what_was_left();
  });
}

std::string restored_json(const Outcomes& outcomes) {
  JsonWriter json;
  {
    const auto object = json.object();
    const auto list = json.key("journals").array();
    for (const auto& outcome : outcomes) {
      const auto entry = json.one_line_object();
      json.key("done").value(outcome.done);
      json.key("message").value(outcome.message);
    }
  }
  return json.take();
}

Result<int> restore(const RestoreSettings& settings) {
  const auto outcomes = restore_all(settings.guardian);
  if (!outcomes) return failure_of(outcomes);
  std::string text = outcomes->empty() ? "There is nothing to restore.\n" : "";
  const std::vector<std::string> names = list_folder(settings.guardian.state_dir);
  if (std::any_of(names.begin(), names.end(),
                  [](const std::string& name) { return name.ends_with(".target"); }))
    text += "The daemon's targets stay on the cards until 'wattlap target clear'.\n";
  for (const auto& outcome : *outcomes) {
    if (outcome.done) text += printable(outcome.message) + '\n';
    if (!outcome.done) log::error(outcome.message);
  }
  if (const auto printed = print_result(settings.json ? restored_json(*outcomes) : text); !printed)
    return failure_of(printed);
  return std::all_of(outcomes->begin(), outcomes->end(), [](const auto& outcome) { return outcome.done; })
             ? kDone
             : kFailed;
}

}  // namespace

CommandSpec restore_command() {
  const auto settings = std::make_shared<RestoreSettings>();
  return {
      .name = "restore",
      .group = kSettingsGroup,
      .summary = "Put back settings that a killed run left on the cards",
      .examples = "  wattlap restore --sudo",
      .options = joined({sudo_option(settings->guardian.sudo), state_dir_option(settings->guardian.state_dir),
                         switch_option("--json", "Print one JSON document", settings->json)},
                        source_options(settings->guardian.source)),
      .run = [settings](const auto& /*operands*/) { return restore(*settings); }};
}

}  // namespace wattlap::cli
