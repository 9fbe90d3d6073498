#include "diag/diagnosis.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "device/sources.hpp"
#include "diag/load_tests.hpp"
#include "diag/software.hpp"

namespace wattlap::diag {

Result<Diagnosis> diagnose(const Options& options, const PollFlag& cancel) {
  const OpenSource opened = open_source(options.source, {.status = true}, cancel);
  const Inventory& inventory = opened.startup.inventory;
  Diagnosis diagnosis{.level = options.level};
  if (!inventory.listed || inventory.cards.empty()) {
    diagnosis.not_run = fmt::format("no card could be listed: {}; see 'wattlap doctor'",
                                    opened.startup.failure.value_or("the source shows none"));
    return diagnosis;
  }
  diagnosis.source = opened.source->name();
  const auto scope = choose_cards(inventory, options.gpus, own_environment());
  if (!scope) return failure_of(scope);
  if (scope->cards.empty()) {
    diagnosis.not_run = scope->notices.empty() ? "no card is in scope" : scope->notices.front().message;
    return diagnosis;
  }
  // Reading every card in place of a few does no harm. Loading them would.
  if (scope->serving_at_most && options.level > 1)
    return fail("the masks could not be mapped to cards, so no load is started; choose cards with --gpus");

  const Bench bench{options, *opened.source, inventory, *scope, cancel};
  log::note(fmt::format("level 1: driver, libraries and rights of {}", counted(scope->cards.size(), "card")));
  const auto places = place_loads(bench);
  if (!places) return failure_of(places);
  diagnosis.findings = test_software(bench, *places);
  if (options.level > 1 && !cancel.raised()) {
    const Findings loaded = test_under_load(bench, *places);
    diagnosis.findings.insert(diagnosis.findings.end(), loaded.begin(), loaded.end());
  }
  return diagnosis;
}

}  // namespace wattlap::diag
