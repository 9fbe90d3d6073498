#include "health/checks.hpp"

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "health/card_checks.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

void settle_status(HealthReport& report) {
  const auto fails = [](const IncidentReport& incident) { return incident.severity == Health::fail; };
  std::stable_partition(report.incidents.begin(), report.incidents.end(), fails);
  if (!report.incidents.empty()) {
    report.status = report.incidents.front().severity;
    return;
  }
  // A card that gives no reading must not pass on the strength of the others, or of its own stale counts.
  const auto is_presence = [](const CheckReport& check) { return check.check == "presence"; };
  report.status =
      report.passed.empty() || std::any_of(report.not_checked.begin(), report.not_checked.end(), is_presence)
          ? Health::unknown
          : Health::pass;
}

}  // namespace

HealthReport judge_health(const Observation* before, const Observation& now, const Observation* xids_from) {
  const double window_sec = before != nullptr ? to_seconds(now.at - before->at) : 0;
  HealthReport report{.window_sec = round_to(window_sec, 3)};
  for (const CardObservation& card : now.cards) {
    const CardObservation* earlier = before != nullptr ? before->find(card.gpu) : nullptr;
    const CardWindowSeen seen{earlier, card, xids_from != nullptr ? xids_from->find(card.gpu) : earlier,
                              window_sec};
    for (const CardCheck& check : card_checks()) {
      Finding finding = check.judge(seen);
      if (finding.outcome == Finding::Outcome::passed) {
        report.passed.push_back({card.gpu, check.system, check.name});
      } else if (finding.outcome == Finding::Outcome::not_checked) {
        if (card.health.suspended) finding.text = "it is suspended, and is not woken";
        report.not_checked.push_back(
            {card.gpu, check.system, check.name, card.lost() ? "it is lost" : finding.text});
      } else {
        report.incidents.push_back({card.gpu, check.system, check.name,
                                    finding.outcome == Finding::Outcome::fail ? Health::fail : Health::warn,
                                    finding.text});
      }
    }
  }
  settle_status(report);
  return report;
}

void expect_cards(std::size_t expected, std::size_t found, HealthReport& report) {
  if (found >= expected) return;
  report.incidents.push_back(
      {std::nullopt, "device", "count", Health::fail,
       fmt::format("the node shows {}, and should have {}; look for the others in the kernel log, and reboot",
                   counted(found, "card"), expected)});
  settle_status(report);
}

void keep_incidents(const HealthReport& earlier, HealthReport& report) {
  for (const IncidentReport& incident : earlier.incidents) {
    const auto same = [&](const auto& other) {
      return other.gpu == incident.gpu && other.check == incident.check;
    };
    const auto known = std::find_if(report.incidents.begin(), report.incidents.end(), same);
    if (known != report.incidents.end() && known->severity != Health::fail &&
        incident.severity == Health::fail)
      *known = incident;
    if (known != report.incidents.end()) continue;
    std::erase_if(report.passed, same);
    std::erase_if(report.not_checked, same);
    report.incidents.push_back(incident);
  }
  settle_status(report);
}

HealthReport narrowed_to(HealthReport report, const Scope& scope) {
  const auto elsewhere = [&](const auto& entry) { return entry.gpu && !scope.includes(*entry.gpu); };
  std::erase_if(report.incidents, elsewhere);
  std::erase_if(report.passed, elsewhere);
  std::erase_if(report.not_checked, elsewhere);
  settle_status(report);
  return report;
}

std::string incident_line(const IncidentReport& incident) {
  return incident.gpu ? fmt::format("card {}: {}", *incident.gpu, incident.message) : incident.message;
}

void add_health(const HealthReport& health, Report& report) {
  report.health = health;
  for (const IncidentReport& incident : health.incidents)
    add_warning(report, Warn::unhealthy, incident.gpu, incident.message);
  if (health.status == Health::unknown)
    add_warning(report, Warn::health_unknown, {},
                "the health of some card could not be checked at all; see health.not_checked");
}

}  // namespace wattlap
