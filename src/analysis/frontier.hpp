// The points that nothing beats on speed, energy and latency together.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/operating_point.hpp"
#include "analysis/round_summary.hpp"
#include "analysis/statistics.hpp"

namespace wattlap {

/// Every pair is compared, and a page with more could not be read.
constexpr std::size_t kMostFrontierPoints = 1000;

enum class Standing {
  frontier,  ///< Against each other point, it is clearly better in something.
  tie,       ///< Against some point, it wins only within noise, or loses only within noise.
  beaten     ///< Another is as good in everything, and clearly better in something.
};

std::string_view name_of(Standing standing);

struct FrontierPoint {
  std::string name;
  OperatingPoint at;  ///< Only what varies.
  Estimate speed;     ///< Work for each second. With no kind of work, the time.
  Estimate energy_j;  ///< For each unit of work, if there is a kind.
  std::map<std::string, Estimate> latency_ms;
  Standing standing = Standing::frontier;
  std::size_t rival = 0;  ///< The point that beats it, or that it ties with.
};

struct Frontier {
  std::optional<std::string> kind_of_work;
  std::vector<std::string> latencies;  ///< Those that count. Every point has them.
  std::vector<FrontierPoint> points;

  /// Whether more varies than one setting of the cards.
  bool has_several_axes() const;
};

/// The latencies that count are those in `wanted`; with none, the tail that a user feels most. It has no
/// points if there are too many.
Frontier find_frontier(std::vector<FrontierPoint> points, std::optional<std::string> kind_of_work,
                       const std::vector<std::string>& wanted = {});

/// The latencies that stand for all that the rounds have: the tails first, and of those the one between
/// tokens.
std::vector<std::string> leading_latencies(std::vector<std::string> names, std::size_t most);

}  // namespace wattlap
