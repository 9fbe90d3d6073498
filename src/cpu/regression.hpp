#pragma once

#include "cpu/model.hpp"
#include "cpu/training_table.hpp"

namespace wattlap {

struct Regression {
  std::map<double, PowerLaw> laws;
  std::string form;
  Validation validation;
};

/// Plain least squares; or, `tuned`, whichever of several forms best predicts workloads that it has not
/// seen. In the validation that choice too is made without the workload that is left out.
Regression regress(const TrainingTable& table, bool tuned);

}  // namespace wattlap
