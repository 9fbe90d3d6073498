#pragma once

#include "cpu/training_table.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Fails at the first column that is constant, or collinear with those before it.
Result<void> check_predictors(const TrainingTable& table);

/// Drops such columns; then, of the two most correlated, the one that tells less of power, until the rest
/// fit in `registers`. Each gets a warning.
Result<void> thin_predictors(TrainingTable& table, std::size_t registers, std::vector<Warning>& warnings);

}  // namespace wattlap
