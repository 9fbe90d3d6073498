#include "diag/software.hpp"

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "diag/load_link.hpp"
#include "diag/occupancy.hpp"
#include "health/card_checks.hpp"
#include "telemetry/feed.hpp"

namespace wattlap::diag {
namespace {

Outcome test_environment(const Bench& bench) {
  std::vector<std::string> conflicts;
  const Vendor& vendor = *bench.inventory.vendor;
  for (const auto& [name, effect] : vendor.switches) {
    if (variable(name).value_or("0") != "0") conflicts.push_back(fmt::format("{} {}", name, effect));
  }
  for (const std::string_view name : vendor.inner_masks) {
    const auto first = variable(vendor.inner_masks.front());
    if (first && variable(name) && variable(name) != first)
      conflicts.push_back(fmt::format("{} and {} differ", vendor.inner_masks.front(), name));
  }
  for (const Notice& notice : bench.scope.notices) {
    if (notice.code == Warn::mask_cut_short || notice.code == Warn::mask_unmapped)
      conflicts.push_back(notice.message);
  }
  if (!conflicts.empty()) return {Grade::warn, join(conflicts, "; ")};
  return {Grade::pass, "no profiler, debugger or conflicting mask is set"};
}

/// A host whose programs bring their own runtime, in a container or a wheel, is not at fault for lacking one.
Outcome test_runtime(const Bench& bench) {
  const std::vector<std::string> names = bench.inventory.vendor->runtime_libraries();
  for (const std::string& name : names) {
    Outcome opened = call_load({"open", "library=" + name}, std::chrono::seconds(60), bench.cancel).outcome;
    if (opened.grade == Grade::pass) return {Grade::pass, name + " loads"};
    if (opened.grade == Grade::fail)
      return {Grade::fail, fmt::format("{} does not load: {}", name, opened.message)};
    if (!opened.figures.contains("missing")) return opened;
  }
  return {Grade::skip, names.front() + " is not installed where the loader looks"};
}

Outcome test_driver(const Bench& bench, int gpu, const HealthReadings& health, const Result<Sample>& sample) {
  if (health.lost) return {Grade::fail, "the card is lost: " + *health.lost};
  if (health.recovery.value_or("none") != "none")
    return {health.needs_only_draining() ? Grade::warn : Grade::fail,
            "the driver says that it needs " + *health.recovery};
  if (health.suspended) return {Grade::skip, "the card is suspended, and was not woken"};
  const auto answers = [&](const CardSample& each) {
    // Some guests are shown only their memory.
    return each.gpu == gpu &&
           (each.answers() || (each.vram_bytes && !bench.source.backend().names_failed_cards));
  };
  if (!sample || std::none_of(sample->cards.begin(), sample->cards.end(), answers)) {
    const std::string why = sample ? sample->card_error() : sample.error().message;
    return {Grade::fail, fmt::format("it is listed, but gives no reading through {}{}", bench.source.name(),
                                     why.empty() ? "" : ": " + why)};
  }
  const std::string_view rival = bench.inventory.vendor->rival_module;
  if (!rival.empty() && is_folder(fmt::format("{}/module/{}", bench.options.source.sysfs_root, rival)))
    return {Grade::warn, fmt::format("{} is loaded beside the card's own driver; blacklist it", rival)};
  return {Grade::pass, fmt::format("it answers through {}", bench.source.name())};
}

Outcome test_retired_pages(const HealthReadings& health) {
  Figures figures;
  std::vector<std::string> counts;
  if (health.retired_pages) {
    figures["retired_pages"] = static_cast<double>(*health.retired_pages);
    counts.push_back(counted(*health.retired_pages, "retired page"));
  }
  if (health.remapped_rows) {
    figures["remapped_rows"] = static_cast<double>(*health.remapped_rows);
    counts.push_back(counted(*health.remapped_rows, "remapped row"));
  }
  const std::string seen = join(counts, " and ");
  if (health.retirement_failed == true)
    return {Grade::fail, "bad memory could not be retired; take the card out of service", figures};
  if (health.retired_pages >= kRetiredPagesToFail)
    return {Grade::fail, fmt::format("{}; at {} pages a card should be replaced", seen, kRetiredPagesToFail),
            figures};
  if (health.retirement_pending == true)
    return {Grade::warn, "a retirement is pending; reset the card to complete it", figures};
  if (health.remapped_rows >= kRemappedRowsToWarn)
    return {Grade::warn, fmt::format("{}; at {} rows a card should be examined", seen, kRemappedRowsToWarn),
            figures};
  if (counts.empty()) return {Grade::skip, "the card gives no count of retired pages or remapped rows"};
  return {Grade::pass, seen, figures};
}

}  // namespace

Findings test_software(const Bench& bench, const std::vector<Placement>& places) {
  auto health =
      bench.source.backend().make_health_reader(bench.options.source)->read(bench.scope.cards, bench.cancel);
  const Snapshot read = Feed::read_once(bench.source, {.sample = true}, bench.cancel);
  const Result<Sample> sample = read.sampled.map([&] { return read.sample; });
  const auto uses = read_occupancy(bench);

  Findings findings;
  const auto for_each_card = [&](const char* name, const auto& test) {
    for (const Card& card : bench.scope.cards) findings.push_back({name, 1, card.number(), test(card)});
  };
  for_each_card("driver", [&](const Card& card) {
    return test_driver(bench, card.number(), health[card.number()], sample);
  });
  findings.push_back({"runtime", 1, std::nullopt, test_runtime(bench)});
  findings.reserve(findings.size() + places.size());
  for (const Placement& place : places) findings.push_back({"opencl", 1, place.gpu, place.outcome});
  for_each_card("device_nodes", [&](const Card& card) {
    return test_device_nodes(bench.options, *bench.inventory.vendor, card);
  });
  findings.push_back({"environment", 1, std::nullopt, test_environment(bench)});
  for_each_card("processes", [&](const Card& card) { return uses.at(card.number()).outcome; });
  for_each_card("retired_pages", [&](const Card& card) { return test_retired_pages(health[card.number()]); });
  return findings;
}

}  // namespace wattlap::diag
