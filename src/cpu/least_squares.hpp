// The only code that uses Eigen. In every system the first column is the intercept's, and the last is
// what is to be predicted.
#pragma once

#include <cstddef>
#include <vector>

namespace wattlap {

struct LinearSystem {
  std::size_t width = 0;
  std::vector<double> cells;  ///< Row by row.

  void append(const LinearSystem& other) {
    cells.insert(cells.end(), other.cells.begin(), other.cells.end());
  }

  /// The same problem in at most `width` rows: the triangle of its QR factors.
  LinearSystem reduced() const;

  /// The least-squares coefficients on these columns, the intercept's first. Each column is scaled to unit
  /// length, since rates near 1e10 sit beside a column of ones. One that adds nothing gets 0.
  /// `non_negative` binds all but the intercept.
  std::vector<double> solve(const std::vector<std::size_t>& columns, bool non_negative) const;

  /// The share of a column's length that these others cannot make up. Near 0, it is collinear with them.
  double independent_share(std::size_t column, const std::vector<std::size_t>& others) const;
};

}  // namespace wattlap
