#include "cpu/least_squares.hpp"

#include <Eigen/QR>
#include <algorithm>

namespace wattlap {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double kRankThreshold = 1e-10;

Eigen::Map<const RowMajor> matrix_of(const LinearSystem& system) {
  return {system.cells.data(), static_cast<Index>(system.cells.size() / system.width),
          static_cast<Index>(system.width)};
}

/// Returns the columns at unit length, and their lengths before.
MatrixXd unit_columns(const LinearSystem& system, const std::vector<std::size_t>& columns,
                      VectorXd& lengths) {
  const auto all = matrix_of(system);
  MatrixXd picked(all.rows(), std::ssize(columns));
  lengths.resize(picked.cols());
  for (Index index = 0; index < picked.cols(); ++index) {
    picked.col(index) = all.col(static_cast<Index>(columns[static_cast<std::size_t>(index)]));
    const double length = picked.col(index).norm();
    lengths[index] = length > 0 ? length : 1;
    picked.col(index) /= lengths[index];
  }
  return picked;
}

VectorXd best_fit(const MatrixXd& columns, const VectorXd& target) {
  Eigen::CompleteOrthogonalDecomposition<MatrixXd> factors(columns.rows(), columns.cols());
  factors.setThreshold(kRankThreshold);
  return factors.compute(columns).solve(target);
}

/// Moves from `solution` toward the best fit on the free columns, binding each that would turn negative.
void settle_on_free(const MatrixXd& columns, const VectorXd& target, VectorXd& is_free, VectorXd& solution) {
  for (;;) {
    const VectorXd wanted = best_fit(columns * is_free.asDiagonal(), target).cwiseProduct(is_free);
    double step = 1;
    Index blocking = 0;
    for (Index index = 1; index < wanted.size(); ++index) {
      const double reach = wanted[index] < 0 ? solution[index] / (solution[index] - wanted[index]) : 1;
      if (reach < step) std::tie(step, blocking) = std::pair(reach, index);
    }
    solution += step * (wanted - solution);
    if (blocking == 0) return;
    is_free[blocking] = solution[blocking] = 0;
  }
}

/// Lawson and Hanson's active-set method.
VectorXd best_non_negative_fit(const MatrixXd& columns, const VectorXd& target) {
  VectorXd is_free = VectorXd::Unit(columns.cols(), 0);
  VectorXd solution = VectorXd::Zero(columns.cols());
  for (Index round = 0; round < 3 * columns.cols(); ++round) {
    settle_on_free(columns, target, is_free, solution);
    const VectorXd residual = target - columns * solution;
    const VectorXd gain =
        (columns.transpose() * residual).cwiseProduct(VectorXd::Ones(columns.cols()) - is_free);
    Index best = 0;
    if (gain.maxCoeff(&best) <= kRankThreshold * target.norm()) break;
    is_free[best] = 1;
  }
  return solution;
}

}  // namespace

LinearSystem LinearSystem::reduced() const {
  if (cells.size() <= width * width) return *this;
  const Eigen::HouseholderQR<MatrixXd> factors{MatrixXd(matrix_of(*this))};
  LinearSystem triangle{width, std::vector<double>(width * width)};
  for (std::size_t row = 0; row < width; ++row) {
    for (std::size_t column = row; column < width; ++column)
      triangle.cells[row * width + column] =
          factors.matrixQR()(static_cast<Index>(row), static_cast<Index>(column));
  }
  return triangle;
}

std::vector<double> LinearSystem::solve(const std::vector<std::size_t>& columns, bool non_negative) const {
  VectorXd lengths;
  const MatrixXd picked = unit_columns(*this, columns, lengths);
  const VectorXd target = matrix_of(*this).col(static_cast<Index>(width - 1));
  const VectorXd solution = (non_negative ? best_non_negative_fit(picked, target) : best_fit(picked, target))
                                .cwiseQuotient(lengths);
  return {solution.data(), solution.data() + solution.size()};
}

double LinearSystem::independent_share(std::size_t column, const std::vector<std::size_t>& others) const {
  VectorXd lengths;
  const VectorXd target = unit_columns(*this, {column}, lengths);
  const MatrixXd picked = unit_columns(*this, others, lengths);
  return (target - picked * best_fit(picked, target)).norm();
}

}  // namespace wattlap
