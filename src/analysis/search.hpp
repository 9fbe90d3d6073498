// Finds the best point of a grid without running all of it.
#pragma once

#include "analysis/recommendation.hpp"

namespace wattlap {

constexpr std::size_t kMostSearchedPoints = 1000;

struct SearchAxis {
  enum class Kind { card_setting, number, word };

  Kind kind = Kind::card_setting;
  std::size_t size = 1;  ///< Its values are in rising order.
};

/// Points are numbered with the last axis changing fastest.
struct SearchGrid {
  std::vector<SearchAxis> axes;
  std::size_t repeats = 1;  ///< Of the whole grid, which the search takes the place of.

  std::size_t points() const;
  /// Half of the grid's, unless the grid is tiny.
  std::size_t most_rounds() const;
  std::size_t most_rounds_at_a_point() const;
};

struct SearchedRound {
  std::size_t point = 0;
  std::string origin;  ///< As in the recommendation, unless the round failed.
};

/// Where to run the next round, or nothing once the answer is known or the rounds are spent.
///
/// A Gaussian process models the objective, and another the strain on the limits. The point with the greatest
/// expected improvement is next. After that, rounds go to the best point and those that tie with it.
std::optional<std::size_t> next_point(const SearchGrid& grid, const std::vector<SearchedRound>& rounds,
                                      const Recommendation& so_far);

}  // namespace wattlap
