#pragma once

#include "cpu/model.hpp"
#include "cpu/training_table.hpp"

namespace wattlap {

struct FitOptions {
  TrainingTableOptions table;
  bool tuned = false;
  std::optional<std::uint64_t> registers;  ///< Of the CPU that will use the model; else this one's.
};

struct Fit {
  CpuModel model;
  std::vector<Warning> warnings;
};

/// The error names the file.
Result<Fit> fit_cpu_model(const std::string& table_path, FitOptions options);

}  // namespace wattlap
