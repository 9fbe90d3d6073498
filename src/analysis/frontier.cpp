#include "analysis/frontier.hpp"

#include <algorithm>
#include <tuple>

namespace wattlap {
namespace {

/// How one point fares against another, over all the figures.
struct Duel {
  bool wins = false;
  bool wins_clearly = false;
  bool loses_clearly = false;

  void add_cost(const Estimate& own, const Estimate& other) {
    const bool is_clear = differ_clearly(own, other);
    wins = wins || own.mean < other.mean;
    wins_clearly = wins_clearly || (is_clear && own.mean < other.mean);
    loses_clearly = loses_clearly || (is_clear && own.mean > other.mean);
  }
};

Standing standing_against(const Frontier& frontier, const FrontierPoint& point, const FrontierPoint& rival) {
  Duel duel;
  frontier.kind_of_work ? duel.add_cost(rival.speed, point.speed) : duel.add_cost(point.speed, rival.speed);
  duel.add_cost(point.energy_j, rival.energy_j);
  for (const std::string& name : frontier.latencies)
    duel.add_cost(point.latency_ms.at(name), rival.latency_ms.at(name));
  if (duel.wins_clearly) return Standing::frontier;
  return duel.loses_clearly && !duel.wins ? Standing::beaten : Standing::tie;
}

}  // namespace

std::string_view name_of(Standing standing) {
  if (standing == Standing::frontier) return "frontier";
  return standing == Standing::tie ? "tie" : "beaten";
}

bool Frontier::has_several_axes() const {
  return std::any_of(points.begin(), points.end(), [](const FrontierPoint& point) {
    return !point.at.params.empty() || (point.at.power_cap_w && point.at.clock_mhz);
  });
}

std::vector<std::string> leading_latencies(std::vector<std::string> names, std::size_t most) {
  const auto rank = [](const std::string& name) {
    return std::tuple(name.find("p99") != std::string::npos, name.ends_with("itl") || name.ends_with("tpot"));
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
  names.resize(std::min(names.size(), most));
  return names;
}

Frontier find_frontier(std::vector<FrontierPoint> points, std::optional<std::string> kind_of_work,
                       const std::vector<std::string>& wanted) {
  Frontier frontier{.kind_of_work = std::move(kind_of_work)};
  if (points.empty() || points.size() > kMostFrontierPoints) return frontier;
  for (const auto& entry : points.front().latency_ms) {
    const auto has_it = [&](const FrontierPoint& point) { return point.latency_ms.contains(entry.first); };
    if (std::all_of(points.begin(), points.end(), has_it) &&
        (wanted.empty() || std::count(wanted.begin(), wanted.end(), entry.first) > 0))
      frontier.latencies.push_back(entry.first);
  }
  frontier.latencies = leading_latencies(frontier.latencies, std::max(wanted.size(), std::size_t{1}));
  for (FrontierPoint& point : points) {
    for (std::size_t rival = 0; rival < points.size() && point.standing != Standing::beaten; ++rival) {
      const Standing standing =
          &point == &points[rival] ? Standing::frontier : standing_against(frontier, point, points[rival]);
      if (standing > point.standing) std::tie(point.standing, point.rival) = std::pair(standing, rival);
    }
  }
  frontier.points = std::move(points);
  return frontier;
}

}  // namespace wattlap
