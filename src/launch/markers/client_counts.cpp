#include "launch/markers/client_counts.hpp"

#include <algorithm>
#include <cmath>

#include "launch/markers/marker_options.hpp"
#include "telemetry/estimate.hpp"

namespace wattlap {
namespace {

/// A recount tokenizes the text again, which never gives quite the same tokens.
constexpr double kRecountsDiffer = 0.2;

std::optional<std::string> compare_counts(std::string_view kind, double first, double second,
                                          double tolerance, const char* ways) {
  if (std::abs(first - second) <= tolerance * std::max(first, second)) return std::nullopt;
  return fmt::format("the client gives both {:.0f} and {:.0f} for {}, {}", first, second, kind, ways);
}

}  // namespace

bool ClientCounts::is_work(std::string_view kind) {
  return kind != kFailedRequests && !kind.ends_with(kRecounted);
}

void ClientCounts::add_printed(const std::string& kind, double amount) {
  printed_[kind].sum += amount;
  ++printed_[kind].lines;
}

double ClientCounts::failed_requests() const {
  const auto printed = printed_.find(kFailedRequests);
  return std::max(printed == printed_.end() ? 0 : printed->second.sum, saved_.failed_requests);
}

std::optional<std::string> ClientCounts::disagreement() const {
  constexpr const char* kByRecount = "by its count and by its recount";
  std::map<std::string, double> saved;
  for (const ClientRun& run : saved_.runs) {
    for (const auto& [kind, amount] : run.counts.work) saved[kind] += amount;
  }
  std::optional<std::string> found;
  for (const auto& [kind, recount] : saved_.recounts) {
    if (!found && saved.contains(kind))
      found = compare_counts(kind, saved.at(kind), recount, kRecountsDiffer, kByRecount);
  }
  for (const auto& [kind, count] : printed_) {
    if (const auto recount = printed_.find(kind + std::string(kRecounted));
        !found && recount != printed_.end())
      found = compare_counts(kind, count.sum, recount->second.sum, kRecountsDiffer, kByRecount);
    // With other numbers of lines and of records, the two need not cover the same runs.
    if (!found && saved.contains(kind) && count.lines == saved_.runs.size())
      found = compare_counts(kind, count.sum, saved.at(kind), tolerance::kEnergy,
                             "in print and in its result file");
  }
  return found;
}

}  // namespace wattlap
