#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace wattlap {

struct RateColumn {
  std::string name;
  std::vector<double> rates;  ///< Events each second, on the whole machine, in each row.
};

struct TrainingTable {
  std::vector<std::string> workloads;  ///< These three have an entry for each row.
  std::vector<double> power_w;
  std::vector<double> frequency_mhz;  ///< Empty if the table has none.
  std::vector<RateColumn> columns;
  std::optional<std::string> cpu;
  std::optional<std::string> reference;
};

struct TrainingTableOptions {
  /// Without these: the four default predictors if the table has them, else all of its counters.
  std::vector<std::string> predictors;
  std::optional<char> decimal_mark;
  bool wants_frequency = false;
};

/// No error repeats the path.
Result<TrainingTable> read_training_table(const std::string& path, const TrainingTableOptions& options);

std::string to_csv(const TrainingTable& table);

}  // namespace wattlap
