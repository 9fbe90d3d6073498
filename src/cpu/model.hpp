#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "report/report.hpp"

namespace wattlap {

constexpr int kCpuModelFormat = 1;
constexpr std::size_t kMostPredictors = 32;

struct Predictor {
  std::string name;
  std::optional<std::string> event;  ///< Empty if the machine that fitted it knew none.
  std::optional<Interval> trained_on;
};

/// watts = intercept + the sum over predictors of linear * rate + root * sqrt(rate), where a rate is the
/// whole machine's events each second.
struct PowerLaw {
  double intercept_w = 0;
  std::vector<double> linear;
  std::vector<double> root;

  /// What one event of each predictor costs at these rates. A root term is shared evenly among the events.
  std::vector<double> joules_per_event(const std::vector<double>& rates) const;
};

/// The error of each workload's mean power, when the model was fitted without it.
struct Validation {
  double mean_error = 0;
  double max_error = 0;
  std::string worst_workload;
  std::map<std::string, double> errors;
};

struct CpuModel {
  std::optional<std::string> cpu;
  std::optional<std::string> reference;  ///< "rapl" or "meter".
  std::string method;
  std::string form;  ///< What the method chose, in words.
  std::size_t rows = 0;
  std::vector<Predictor> predictors;
  std::map<double, PowerLaw> laws;  ///< By MHz; or one alone, at 0, for every frequency.
  std::optional<Validation> validation;

  bool needs_frequency() const { return !laws.contains(0); }
  bool has_root_terms() const;

  /// Between two fitted frequencies it is interpolated; beyond them the nearest serves.
  PowerLaw law_at(double frequency_mhz) const;
};

/// `warnings` are for `cpu fit --json`. A model file has none.
std::string to_json_text(const CpuModel& model, const std::vector<Warning>* warnings = nullptr);

Result<CpuModel> parse_cpu_model(std::string_view text);

/// Fails, too, for a model that was made for another CPU. The error names the file.
Result<CpuModel> load_cpu_model(const std::string& path);

}  // namespace wattlap
