#pragma once

#include "device/selection.hpp"
#include "health/observation.hpp"
#include "report/report.hpp"

// The health checks. They are pure; docs/health.md lists them with their thresholds.
namespace wattlap {

/// The cards of `now`. Without `before`, whatever is judged on a change is not checked.
/// XIDs count from `xids_from` if that is given, and else from `before`.
HealthReport judge_health(const Observation* before, const Observation& now,
                          const Observation* xids_from = nullptr);

/// A card that left before anyone looked shows only in the count.
void expect_cards(std::size_t expected, std::size_t found, HealthReport& report);

/// Adds those of `earlier`'s incidents whose check has none as grave in `report`.
void keep_incidents(const HealthReport& earlier, HealthReport& report);

/// Only what is about these cards, or about none.
HealthReport narrowed_to(HealthReport report, const Scope& scope);

/// "card 3: ...".
std::string incident_line(const IncidentReport& incident);

/// Puts it in a round's report, with a warning for each incident.
void add_health(const HealthReport& health, Report& report);

}  // namespace wattlap
