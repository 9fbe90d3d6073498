#include "report/user_text.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

void clean_name(std::optional<std::string>& name) {
  if (name) name = normalized(without_secrets(*name));
}

/// Two forms of one name in one map stay apart, since nothing says how their figures add up.
template <typename Value>
void normalize_keys(std::map<std::string, Value>& map) {
  for (auto entry = map.begin(); entry != map.end();) {
    const auto current = entry++;
    std::string key = normalized(current->first);
    if (map.contains(key)) continue;
    auto node = map.extract(current);
    node.key() = std::move(key);
    map.insert(std::move(node));
  }
}

void normalize_counts(auto& part) {
  for (auto* figures : {&part.work, &part.joules_per, &part.per_second, &part.latency_ms})
    normalize_keys(*figures);
}

}  // namespace

void clean_user_text(Report& report) {
  if (!report.command_digest) report.command_digest = digest_if_secret(report.command);
  report.command = without_secrets(report.command);
  clean_name(report.label);
  for (auto* named : {&report.tags, &report.params}) {
    normalize_keys(*named);
    for (auto& [name, value] : *named) value = normalized(value_without_secrets(name, value));
  }
  normalize_counts(report);
  for (WindowReport& window : report.windows) {
    clean_name(window.name);
    normalize_counts(window);
  }
  for (Warning& warning : report.warnings) warning.message = without_secrets(warning.message);
  clean_name(report.last_error);
  clean_name(report.throttle_last_error);
  for (auto& [gpu, card] : report.per_gpu) {
    if (!card.processes) continue;
    for (ProcessReport& process : *card.processes) clean_name(process.name);
  }
  if (!report.cpu || !report.cpu->estimate || !report.cpu->estimate->processes) return;
  for (CpuProcessReport& process : *report.cpu->estimate->processes)
    process.name = without_secrets(process.name);
}

}  // namespace wattlap
